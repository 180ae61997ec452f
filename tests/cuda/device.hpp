// What NVRTC gives a program for free. It includes no system header, since the program defines their types itself.
extern "C" {
#include "stand_in.h"

#define STAND_IN_ONE(name) float name##f(float) noexcept; double name(double) noexcept;
#define STAND_IN_TWO(name) float name##f(float, float) noexcept; double name(double, double) noexcept;
STAND_IN_ONE(acos) STAND_IN_ONE(acosh) STAND_IN_ONE(asin) STAND_IN_ONE(asinh) STAND_IN_ONE(atan) STAND_IN_ONE(atanh)
STAND_IN_ONE(cbrt) STAND_IN_ONE(ceil) STAND_IN_ONE(cos) STAND_IN_ONE(cosh) STAND_IN_ONE(erf) STAND_IN_ONE(erfc)
STAND_IN_ONE(exp) STAND_IN_ONE(exp2) STAND_IN_ONE(expm1) STAND_IN_ONE(fabs) STAND_IN_ONE(floor) STAND_IN_ONE(log)
STAND_IN_ONE(log10) STAND_IN_ONE(log1p) STAND_IN_ONE(log2) STAND_IN_ONE(nearbyint) STAND_IN_ONE(rint)
STAND_IN_ONE(round) STAND_IN_ONE(sin) STAND_IN_ONE(sinh) STAND_IN_ONE(sqrt) STAND_IN_ONE(tan) STAND_IN_ONE(tanh)
STAND_IN_ONE(trunc) STAND_IN_TWO(atan2) STAND_IN_TWO(copysign) STAND_IN_TWO(fmax) STAND_IN_TWO(fmin)
STAND_IN_TWO(fmod) STAND_IN_TWO(hypot) STAND_IN_TWO(nextafter) STAND_IN_TWO(pow) STAND_IN_TWO(remainder)
float fmaf(float, float, float) noexcept, ldexpf(float, int) noexcept, frexpf(float, int *) noexcept;
double fma(double, double, double) noexcept, ldexp(double, int) noexcept, frexp(double, int *) noexcept;
long lrintf(float) noexcept;
long long llrintf(float) noexcept;
void *memcpy(void *, const void *, unsigned long) noexcept, *memset(void *, int, unsigned long) noexcept;

#ifdef __SANITIZE_THREAD__ // Only for the calls that it puts before each access.
#define STAND_IN_ACCESS(size) \
    __attribute__((no_sanitize_thread)) void __tsan_read##size(void *at) { stand_in_count_load(at, size); } \
    __attribute__((no_sanitize_thread)) void __tsan_write##size(void *) {}
STAND_IN_ACCESS(1) STAND_IN_ACCESS(2) STAND_IN_ACCESS(4) STAND_IN_ACCESS(8) STAND_IN_ACCESS(16)
__attribute__((no_sanitize_thread)) void __tsan_read_range(void *at, long size) { stand_in_count_load(at, size); }
__attribute__((no_sanitize_thread)) void __tsan_write_range(void *, long) {}
__attribute__((no_sanitize_thread)) void __tsan_init() {}
#endif
}

typedef unsigned long size_t;

#define __CUDACC_RTC__
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx (stand_in_place.thread)
#define blockIdx (stand_in_place.block)
#define blockDim (stand_in_place.threads)
#define gridDim (stand_in_place.blocks)
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
#define signbit __builtin_signbit
#define __ldg(pointer) (*(pointer))
#define __threadfence()
#define __int_as_float(value) __builtin_bit_cast(float, (int)(value))
#define __uint_as_float(value) __builtin_bit_cast(float, (unsigned)(value))
#define __float_as_int(value) __builtin_bit_cast(int, (float)(value))
#define __float_as_uint(value) __builtin_bit_cast(unsigned, (float)(value))
#define __longlong_as_double(value) __builtin_bit_cast(double, (long long)(value))
#define __double_as_longlong(value) __builtin_bit_cast(long long, (double)(value))
#define __syncthreads() stand_in_barrier(__LINE__)
#define __syncwarp() stand_in_exchange(~0U, 0, 0, __LINE__)
#define __shfl_xor_sync(mask, value, bits) stand_in_shuffle(mask, +(value), threadIdx.x ^ (bits), __LINE__)
#define __shfl_sync(mask, value, lane) stand_in_shuffle(mask, +(value), lane, __LINE__)

template <class Value> static Value stand_in_shuffle(unsigned mask, Value value, unsigned lane, int line) {
    unsigned long bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = stand_in_exchange(mask, bits, lane % STAND_IN_WARP, line);
    memcpy(&value, &bits, sizeof value);
    return value;
}

#define STAND_IN_VECTORS(name, Element) \
    struct __align__(2 * sizeof(Element)) name##2 { Element x, y; }; \
    struct __align__(4 * sizeof(Element)) name##4 { Element x, y, z, w; }; \
    static inline name##2 make_##name##2(Element x, Element y) { return {x, y}; } \
    static inline name##4 make_##name##4(Element x, Element y, Element z, Element w) { return {x, y, z, w}; }
STAND_IN_VECTORS(float, float) STAND_IN_VECTORS(int, int) STAND_IN_VECTORS(uint, unsigned)

#define STAND_IN_ATOMIC(name, result) \
    template <class Value, class Other> static Value name(Value *place, Other value) { \
        Value old = *place; \
        *place = result; \
        return old; \
    }
STAND_IN_ATOMIC(atomicAdd, old + value) STAND_IN_ATOMIC(atomicExch, value) STAND_IN_ATOMIC(atomicOr, old | value)
STAND_IN_ATOMIC(atomicMax, old > value ? old : value) STAND_IN_ATOMIC(atomicMin, old < value ? old : value)

static inline float rsqrtf(float value) { return 1 / sqrtf(value); }
template <class Value> static inline Value min(Value one, Value other) { return one < other ? one : other; }
template <class Value> static inline Value max(Value one, Value other) { return one > other ? one : other; }

template <class Value> static void stand_in_check(const Value &) {}
template <class Value> static void stand_in_check(Value *pointer) { stand_in_check_pointer((const void *)pointer); }

// Calls a kernel with the array of pointers that cuLaunchKernel takes.
template <auto kernel> struct StandInCall;
template <class... Parameters, void (*kernel)(Parameters...)> struct StandInCall<kernel> {
    static constexpr unsigned sizes[] = {sizeof(Parameters)..., 0};
    template <int... index> struct Each {
        static void check(void **given) { (stand_in_check(*(Parameters *)given[index]), ...); }
        static void run(void **given) { kernel(*(Parameters *)given[index]...); }
    };
    using All = Each<__integer_pack(int(sizeof...(Parameters)))...>;
};

#define STAND_IN_KERNEL(name, threads) \
    extern "C" __attribute__((visibility("default"))) const StandInKernel stand_in_kernel_##name = { \
        #name, threads, StandInCall<name>::sizes, StandInCall<name>::All::check, StandInCall<name>::All::run};
