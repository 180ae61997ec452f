/* A client of AWS Lambda's runtime API. If the API fails, the process ends, and Lambda starts another. */
#pragma once

/* Waits for an invocation, and returns its payload, which lasts until the next call. */
const char *lambda_next(void);
/* One of these answers each invocation. The type and the message must need no escaping in JSON. */
void lambda_respond(const char *json);
void lambda_fail(const char *type, const char *message);
