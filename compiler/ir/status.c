#include "ir/status.h"

const StatusInfo status_info[STATUS_COUNT] = {
    [STATUS_OK] = {"OK", "success"},
    [STATUS_WORKSPACE] = {"ERROR_WORKSPACE", "the workspace is too small"},
    [STATUS_DIMENSION] = {"ERROR_DIMENSION", "a dimension is out of range"},
    [STATUS_SHAPE] = {"ERROR_SHAPE", "the sizes do not fit the model"},
    [STATUS_NULL] = {"ERROR_NULL", "a pointer is NULL"},
    [STATUS_OVERLAP] = {"ERROR_OVERLAP", "a buffer that is written overlaps another"},
    [STATUS_INDEX] = {"ERROR_INDEX", "an index is out of range"},
    [STATUS_CAPACITY] = {"ERROR_CAPACITY", "a size exceeds its capacity"},
    [STATUS_TEXT] = {"ERROR_TEXT", "a text is NULL, is not UTF-8 or cannot be read"},
    [STATUS_CATEGORY] = {"ERROR_CATEGORY", "a value is not among the categories that the model knows"},
    [STATUS_SELF_TEST] = {"ERROR_SELF_TEST", "the self-test gave a wrong answer"},
    [STATUS_NO_GPU] = {"ERROR_NO_GPU", "there is no NVIDIA driver, or no such GPU"},
    [STATUS_DRIVER] = {"ERROR_DRIVER", "the CUDA driver reported an error"},
};
