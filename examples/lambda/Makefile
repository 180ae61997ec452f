# make [CC=aarch64-linux-gnu-gcc]

BUILD ?= build
CFLAGS ?= -O2 -Wall
ONNXCC ?= onnxcc

$(BUILD)/bootstrap: main.c lambda.c lambda.h $(BUILD)/digits.c
	$(CC) $(CFLAGS) -static -s -I$(BUILD) $(filter %.c,$^) -lm -o $@

$(BUILD)/digits.c: ../../models/digits.onnx
	mkdir -p $(@D)
	$(ONNXCC) $< -o $@
