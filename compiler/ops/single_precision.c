/* The float copies of the routines that are written for either precision. One file can only hold one copy. */
#define ONNXCC_PRECISION float
#include "ops/calls.h"
#include "runtime/determinant.h"
#include "runtime/fourier.h"

const Routine float_determinants = REAL_ROUTINE("determinant.h", float, determinants);
const Routine float_fourier_transform = REAL_ROUTINE("fourier.h", float, fourier_transform);
