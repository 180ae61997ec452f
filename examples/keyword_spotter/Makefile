# make run MODEL=kws.onnx FRAMES=frames.txt [CORE=cortex-m55]

CORE ?= cortex-m4
BUILD ?= build
TEMPLATES := ../../templates

machine.cortex-m4 := mps2-an386
machine.cortex-m55 := mps3-an547
memory.cortex-m4 := 0x21000000
memory.cortex-m55 := 0x60000000

# Always rebuilt, since MODEL and CORE may have changed.
.PHONY: all run
all:
	@mkdir -p $(BUILD)
	onnxcc $(or $(MODEL),$(error give MODEL=FILE.onnx)) -o $(BUILD)/model.c --target $(CORE)
	arm-none-eabi-gcc -mcpu=$(CORE) -mthumb -mfloat-abi=hard -O2 -Wall -I$(BUILD) \
	    main.c $(BUILD)/model.c -x c $(TEMPLATES)/board_start.c.in -lm -nostartfiles --specs=rdimon.specs \
	    -Wl,--gc-sections,--defsym=board_memory=$(memory.$(CORE)),--defsym=board_memory_size=1M \
	    -T $(TEMPLATES)/board.ld -o $(BUILD)/spotter.elf

run: all
	qemu-system-arm -M $(machine.$(CORE)) -nodefaults -display none -nic none -semihosting \
	    -kernel $(BUILD)/spotter.elf -append $(or $(FRAMES),$(error give FRAMES=FILE.txt))
