/* What the generated code returns. */
#pragma once

typedef enum Status {
    STATUS_OK,
    STATUS_WORKSPACE,
    STATUS_DIMENSION,
    STATUS_SHAPE,
    STATUS_NULL,
    STATUS_OVERLAP,
    STATUS_INDEX,
    STATUS_CAPACITY,
    STATUS_TEXT,
    STATUS_CATEGORY,
    STATUS_SELF_TEST,
    STATUS_NO_GPU, /* from here on, only with a GPU */
    STATUS_DRIVER,
    STATUS_COUNT
} Status;

typedef struct StatusInfo {
    const char *name; /* after the model's prefix */
    const char *text;
} StatusInfo;

extern const StatusInfo status_info[STATUS_COUNT];
