#define _POSIX_C_SOURCE 200809L
#include "lambda.h"

#include <arpa/inet.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

/* Lambda's payloads end at 6 MB. Pages that none reaches take no memory. */
static char payload[8 << 20], request_id[128];

static int connect_to(const char *api) {
    struct sockaddr_in address = {.sin_family = AF_INET};
    char host[16], port[6];
    if (!api || sscanf(api, "%15[0-9.]:%5[0-9]", host, port) != 2 || inet_pton(AF_INET, host, &address.sin_addr) != 1)
        errx(1, "AWS_LAMBDA_RUNTIME_API must hold an IPv4 address and a port");
    address.sin_port = htons((uint16_t)strtoul(port, NULL, 10));
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) != 0)
        err(1, "cannot reach %s", api);
    return connection;
}

static const char *read_line(FILE *reply) {
    static char *line;
    static size_t room;
    if (getline(&line, &room, reply) < 0)
        errx(1, "the reply was cut off");
    line[strcspn(line, "\r\n")] = '\0';
    return line;
}

static size_t read_payload(FILE *reply, size_t filled, size_t count) {
    if (count >= sizeof payload - filled || fread(payload + filled, 1, count, reply) != count)
        errx(1, "the reply was cut off, or is too large");
    payload[filled + count] = '\0';
    return filled + count;
}

static const char *header_value(const char *line, const char *name) {
    return strncasecmp(line, name, strlen(name)) == 0 ? line + strlen(name) : NULL;
}

/* A GET if the body is empty, else a POST. */
static void call(const char *path, const char *headers, const char *body) {
    const char *api = getenv("AWS_LAMBDA_RUNTIME_API"), *line, *value;
    FILE *reply = fdopen(connect_to(api), "r");
    if (!reply || dprintf(fileno(reply),
                          "%s /2018-06-01/runtime/invocation/%s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n"
                          "Content-Length: %zu\r\n%s\r\n%s",
                          *body ? "POST" : "GET", path, api, strlen(body), headers, body) < 0)
        err(1, "cannot send %s", path);
    if (!(value = strchr(line = read_line(reply), ' ')) || value[1] != '2')
        errx(1, "%s: %s", path, line);

    size_t count = 0;
    bool is_chunked = false;
    *request_id = '\0';
    while (*(line = read_line(reply))) {
        if ((value = header_value(line, "Lambda-Runtime-Aws-Request-Id:")))
            sscanf(value, "%127s", request_id);
        if ((value = header_value(line, "Content-Length:")))
            count = strtoul(value, NULL, 10);
        is_chunked |= header_value(line, "Transfer-Encoding:") != NULL;
    }
    size_t filled = read_payload(reply, 0, count);
    while (is_chunked && (count = strtoul(read_line(reply), NULL, 16))) {
        filled = read_payload(reply, filled, count);
        read_line(reply);
    }
    fclose(reply);
}

static void answer(const char *endpoint, const char *headers, const char *json) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", request_id, endpoint);
    call(path, headers, json);
}

const char *lambda_next(void) {
    call("next", "", "");
    if (!*request_id)
        errx(1, "the invocation has no request id");
    return payload;
}

void lambda_respond(const char *json) { answer("response", "Content-Type: application/json\r\n", json); }

void lambda_fail(const char *type, const char *message) {
    char headers[256], json[1024];
    snprintf(headers, sizeof headers, "Lambda-Runtime-Function-Error-Type: %.100s\r\n", type);
    snprintf(json, sizeof json, "{\"errorType\": \"%.100s\", \"errorMessage\": \"%.800s\"}", type, message);
    answer("error", headers, json);
}
