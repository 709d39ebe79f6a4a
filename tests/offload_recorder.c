/*
 * Stands in for liboffload on platforms that no test machine has, and executes nothing.
 *
 * Build it with -DVERSION=22 or 23 and -DPLATFORM=2 (AMD) or 3 (Level Zero). It has one GPU. It
 * writes the last image that it got to the file `program`, and adds lines to the file `calls`:
 *
 *     launch KERNEL GROUPS SIZE LOCAL BYTES...    along x; LOCAL is the dynamic local memory
 *     copy SIZE
 *     fill SIZE
 *     sync
 *
 * BYTES is in hexadecimal: one block in version 22, and one for each argument in 23.
 */
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef const struct {
    uint32_t code;
    const char *details;
} *Status;

typedef struct {
    size_t dimensions;
    uint32_t groups[3], size[3];
    size_t local;
} Sizes;

static char gpu;

static Status unsupported(void) {
    static const __typeof__(*(Status)0) error = {13, "not recorded"};
    return &error;
}

static Status record(const char *format, ...) {
    FILE *file = fopen("calls", "a");
    va_list args;
    va_start(args, format);
    vfprintf(file, format, args);
    va_end(args);
    fclose(file);
    return NULL;
}

static void record_launch(const char *kernel, const Sizes *sizes, size_t count,
                          const uint8_t *const *blocks, const size_t *lengths) {
    record("launch %s %u %u %zu", kernel, sizes->groups[0], sizes->size[0], sizes->local);
    for (size_t block = 0; block < count; block++)
        for (size_t i = 0; i < lengths[block]; i++)
            record(i ? "%02x" : " %02x", blocks[block][i]);
    record("\n");
}

static Status give(void **place, void *handle) {
    *place = handle;
    return NULL;
}

#if VERSION == 22
Status olInit(void) { return NULL; }
Status olCreateEvent(void *queue, void **event) { return give(event, &gpu); }

Status olLaunchKernel(void *queue, void *device, char *kernel, const uint8_t *bytes, size_t length,
                      const Sizes *sizes) {
    record_launch(kernel, sizes, 1, &bytes, &length);
    return NULL;
}
#else
Status olInit(void *settings) { return settings ? unsupported() : NULL; }
Status olCreateEvent(void *queue, uint32_t flags, void **event) { return give(event, &gpu); }
Status olGetEventElapsedTime(void *from, void *to, float *time) { return unsupported(); }

Status olLaunchKernel(void *queue, void *device, char *kernel, const Sizes *sizes, void *properties,
                      size_t count, const uint8_t *const *values, const size_t *lengths) {
    record_launch(kernel, sizes, count, values, lengths);
    return NULL;
}
#endif

Status olIterateDevices(bool (*visit)(void *, void *), void *data) {
    visit(&gpu, data);
    return NULL;
}

Status olGetPlatformInfo(void *platform, uint32_t key, size_t size, uint32_t *answer) {
    *answer = PLATFORM;
    return NULL;
}

Status olGetDeviceInfoSize(void *device, uint32_t key, size_t *size) {
    *size = 16;
    return NULL;
}

Status olGetDeviceInfo(void *device, uint32_t key, size_t size, void *answer) {
    switch (key) {
    case 0: *(uint32_t *)answer = 2; return NULL; /* A GPU. */
    case 1: return give(answer, &gpu);
    case 2: strcpy(answer, "own name"); return NULL;
    case 3: strcpy(answer, "product name"); return NULL;
    case 7: *(uint32_t *)answer = 1024; return NULL; /* The largest work-group. */
    default: return unsupported();
    }
}

Status olMemAlloc(void *device, uint32_t kind, size_t size, void **memory) {
    return give(memory, aligned_alloc(256, (size + 255) / 256 * 256));
}

Status olMemFree(void *memory) {
    free(memory);
    return NULL;
}

Status olMemcpy(void *queue, void *to, void *target, void *from, void *source, size_t size) {
    return record("copy %zu\n", size);
}

Status olMemFill(void *queue, void *to, size_t pattern_size, void *pattern, size_t size) {
    return record("fill %zu\n", size);
}

Status olGetEventInfo(void *event, uint32_t key, size_t size, bool *is_complete) {
    *is_complete = true;
    return NULL;
}

Status olIsValidBinary(void *device, void *code, size_t size, bool *is_valid) {
    *is_valid = true;
    return NULL;
}

Status olCreateProgram(void *device, void *code, size_t size, void **program) {
    FILE *file = fopen("program", "w");
    fwrite(code, 1, size, file);
    fclose(file);
    return give(program, &gpu);
}

/* A kernel's handle is its name. */
Status olGetSymbol(void *program, const char *name, uint32_t kind, void **symbol) {
    return kind == 0 ? give(symbol, strdup(name)) : unsupported();
}

Status olGetSymbolInfo(void *symbol, uint32_t key, size_t size, void *answer) { return unsupported(); }
Status olCreateQueue(void *device, void **queue) { return give(queue, &gpu); }
Status olSyncQueue(void *queue) { return record("sync\n"); }
Status olSyncEvent(void *event) { return NULL; }
Status olWaitEvents(void *queue, void **events, size_t count) { return NULL; }
Status olDestroyEvent(void *event) { return NULL; }
Status olDestroyQueue(void *queue) { return NULL; }
Status olDestroyProgram(void *program) { return NULL; }
