/*
 * Records the commands that reach Level Zero, for tests on a driver that executes nothing.
 *
 * `tests/install level-zero-recorder` builds this as a libze_loader.so.1 that depends on the real
 * loader, so every function that is not defined here is the loader's own. The others go on to the
 * loader too, and add a line to the file that SYCLBIN_ZE_RECORD names:
 *
 *     argument INDEX SIZE BYTES    BYTES is in hexadecimal, or `null`
 *     group_size X Y Z
 *     offset X Y Z
 *     launch KERNEL X Y Z          the numbers of groups
 *     copy SIZE
 *     fill SIZE PATTERN_SIZE
 *     wait EVENTS                  a barrier that waits for events
 *     synchronize                  the host waits for a list; an old loader has no such call
 *
 * A call that the driver refuses is not recorded.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

uint32_t zeKernelGetName(void *kernel, size_t *size, char *name);

/* The file to add a line to, if there is one and the call succeeded. */
static FILE *record(uint32_t status) {
    const char *path = getenv("SYCLBIN_ZE_RECORD");
    return path && status == 0 ? fopen(path, "a") : NULL;
}

static uint32_t record_sizes(uint32_t status, const char *what, uint32_t x, uint32_t y, uint32_t z) {
    FILE *file = record(status);
    if (file) {
        fprintf(file, "%s %u %u %u\n", what, x, y, z);
        fclose(file);
    }
    return status;
}

uint32_t zeKernelSetArgumentValue(void *kernel, uint32_t index, size_t size, const uint8_t *value) {
    uint32_t status = REAL(zeKernelSetArgumentValue)(kernel, index, size, value);
    FILE *file = record(status);
    if (file) {
        fprintf(file, "argument %u %zu %s", index, size, value ? "" : "null");
        for (size_t i = 0; value && i < size; i++)
            fprintf(file, "%02x", value[i]);
        fputc('\n', file);
        fclose(file);
    }
    return status;
}

uint32_t zeKernelSetGroupSize(void *kernel, uint32_t x, uint32_t y, uint32_t z) {
    return record_sizes(REAL(zeKernelSetGroupSize)(kernel, x, y, z), "group_size", x, y, z);
}

uint32_t zeKernelSetGlobalOffsetExp(void *kernel, uint32_t x, uint32_t y, uint32_t z) {
    return record_sizes(REAL(zeKernelSetGlobalOffsetExp)(kernel, x, y, z), "offset", x, y, z);
}

uint32_t zeCommandListAppendLaunchKernel(void *list, void *kernel, const uint32_t groups[3],
                                         void *signal, uint32_t wait_count, void **waits) {
    uint32_t status =
        REAL(zeCommandListAppendLaunchKernel)(list, kernel, groups, signal, wait_count, waits);
    char name[4096] = "", what[sizeof "launch " + sizeof name];
    size_t size = sizeof name;
    zeKernelGetName(kernel, &size, name);
    snprintf(what, sizeof what, "launch %s", name);
    return record_sizes(status, what, groups[0], groups[1], groups[2]);
}

uint32_t zeCommandListAppendMemoryCopy(void *list, void *to, const void *from, size_t size,
                                       void *signal, uint32_t wait_count, void **waits) {
    uint32_t status =
        REAL(zeCommandListAppendMemoryCopy)(list, to, from, size, signal, wait_count, waits);
    FILE *file = record(status);
    if (file) {
        fprintf(file, "copy %zu\n", size);
        fclose(file);
    }
    return status;
}

uint32_t zeCommandListAppendMemoryFill(void *list, void *to, const void *pattern,
                                       size_t pattern_size, size_t size, void *signal,
                                       uint32_t wait_count, void **waits) {
    uint32_t status = REAL(zeCommandListAppendMemoryFill)(list, to, pattern, pattern_size, size,
                                                          signal, wait_count, waits);
    FILE *file = record(status);
    if (file) {
        fprintf(file, "fill %zu %zu\n", size, pattern_size);
        fclose(file);
    }
    return status;
}

uint32_t zeCommandListAppendBarrier(void *list, void *signal, uint32_t wait_count, void **waits) {
    uint32_t status = REAL(zeCommandListAppendBarrier)(list, signal, wait_count, waits);
    FILE *file = wait_count ? record(status) : NULL;
    if (file) {
        fprintf(file, "wait %u\n", wait_count);
        fclose(file);
    }
    return status;
}

uint32_t zeCommandListHostSynchronize(void *list, uint64_t timeout) {
    __typeof__(&zeCommandListHostSynchronize) real = REAL(zeCommandListHostSynchronize);
    uint32_t status = real ? real(list, timeout) : 0;
    FILE *file = record(status);
    if (file) {
        fputs("synchronize\n", file);
        fclose(file);
    }
    return status;
}
