/* The CPU device's driver functions under CUPOLA_CPU_DELAY. Memory there is the host's, so a test
 * can see what has run without a call that waits. */
#include "check.h"
#include "cpu/api/table.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(name, ...) CHECK(driver.name(__VA_ARGS__) == CUDA_SUCCESS)

enum { SEEDS = 12, CELLS = 4 };

static cpl_driver_table driver;
static CUcontext context;
static CUdeviceptr memory;
static const unsigned *cells;
static bool is_lazy; /* waits run nothing that they do not need */

static CUdeviceptr cell(int index) {
    return memory + index * sizeof *cells;
}

static void store(int index, unsigned value, CUstream stream) {
    CALL(cuMemsetD32Async, cell(index), value, 1, stream);
}

static void copy(int to, int from, CUstream stream) {
    CALL(cuMemcpyDtoDAsync, cell(to), cell(from), sizeof *cells, stream);
}

static CUstream new_stream(unsigned flags) {
    CUstream stream;
    CALL(cuStreamCreateWithPriority, &stream, flags, 0);
    return stream;
}

static CUevent recorded_on(CUstream stream) {
    CUevent event;
    CALL(cuEventCreate, &event, 0);
    CALL(cuEventRecord, event, stream);
    return event;
}

static void test_legacy_stream_orders_blocking_streams(void) {
    CUstream first = new_stream(0), second = new_stream(0);
    store(3, 9, new_stream(CU_STREAM_NON_BLOCKING));
    store(0, 7, first);
    copy(1, 0, NULL);
    copy(2, 1, second);
    CHECK(cells[0] == 0);
    CALL(cuStreamSynchronize, second);
    CHECK(cells[2] == 7);
    CHECK(!is_lazy || cells[3] == 0);
}

static void test_an_event_covers_only_earlier_work(void) {
    CUstream writer = new_stream(0), reader = new_stream(0);
    store(0, 7, writer);
    CUevent event = recorded_on(writer);
    store(2, 9, writer);
    CALL(cuStreamWaitEvent, reader, event, 0);
    CALL(cuEventRecord, event, writer);
    CALL(cuEventDestroy, event);
    copy(1, 0, reader);
    CALL(cuStreamSynchronize, reader);
    CHECK(cells[1] == 7);
    CHECK(!is_lazy || cells[2] == 0);
}

static void test_polling_ends(void) {
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent start = recorded_on(stream);
    store(0, 7, stream);
    CUevent end = recorded_on(stream);
    store(1, 9, stream);
    float milliseconds;
    CHECK(driver.cuEventElapsedTime(&milliseconds, start, end) == CUDA_ERROR_NOT_READY);
    while (driver.cuEventQuery(end) != CUDA_SUCCESS) {
    }
    CHECK(cells[0] == 7);
    CALL(cuEventElapsedTime, &milliseconds, start, end);
    CHECK(milliseconds > 0);
    while (driver.cuStreamQuery(stream) != CUDA_SUCCESS) {
    }
    CHECK(cells[1] == 9);
}

static void test_pageable_uploads_are_staged(void) {
    unsigned rows[2][2] = {{1, 2}, {3, 4}};
    store(3, 9, NULL);
    CALL(cuMemcpyHtoD, cell(0), &rows[1][1], sizeof *cells);
    CHECK(cells[3] == 9);
    CUDA_MEMCPY2D column = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                            .srcHost = rows,
                            .srcPitch = sizeof *rows,
                            .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                            .dstDevice = cell(1),
                            .WidthInBytes = sizeof *cells,
                            .Height = 2};
    CALL(cuMemcpy2DAsync, &column, NULL);
    memset(rows, 0, sizeof rows);
    CHECK(cells[0] == 0 && cells[1] == 0);
    CALL(cuMemcpyDtoHAsync, rows, memory, sizeof rows, NULL);
    CHECK(memcmp(rows, (unsigned[]){4, 1, 3, 9}, sizeof rows) == 0);
}

static void test_pinned_memory_is_touched_late(void) {
    unsigned *pinned;
    CALL(cuMemHostAlloc, (void **)&pinned, 2 * sizeof *pinned, 0);
    pinned[0] = 1;
    CALL(cuMemcpyHtoD, cell(1), pinned, sizeof *cells);
    CHECK(cells[1] == 1);
    CALL(cuMemcpyHtoDAsync, cell(0), pinned, sizeof *cells, NULL);
    CALL(cuMemcpyDtoHAsync, pinned + 1, cell(0), sizeof *cells, NULL);
    pinned[0] = 2;
    CHECK(pinned[1] == 0);
    CALL(cuStreamSynchronize, NULL);
    CHECK(pinned[1] == 2);
    CALL(cuMemcpyHtoDAsync, cell(2), pinned, sizeof *cells, NULL);
    CALL(cuMemFreeHost, pinned);
    CHECK(cells[2] == 2);
}

static void *store_on_own_stream(void *unused) {
    CALL(cuCtxPushCurrent, context);
    store(0, 7, CU_STREAM_PER_THREAD);
    return unused;
}

static void test_each_thread_has_a_stream(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, store_on_own_stream, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    store(1, 9, CU_STREAM_PER_THREAD);
    CALL(cuStreamSynchronize, CU_STREAM_PER_THREAD);
    CHECK(cells[1] == 9);
    CHECK(!is_lazy || cells[0] == 0);
    CALL(cuStreamSynchronize, CU_STREAM_LEGACY);
    CHECK(cells[0] == 7);
}

static void test_work_outlives_its_stream_and_graph(void) {
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    CUgraphExec exec;
    CALL(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    store(0, 7, stream);
    CALL(cuStreamEndCapture, stream, &graph);
    CALL(cuGraphInstantiateWithFlags, &exec, graph, 0);
    CALL(cuGraphLaunch, exec, stream);
    CALL(cuGraphExecDestroy, exec);
    CALL(cuStreamDestroy, stream);
    CHECK(new_stream(0) != stream && cells[0] == 0);
    CHECK(driver.cuStreamSynchronize(stream) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(driver.cuMemsetD8Async(memory, 0, 1, stream) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(driver.cuCtxSynchronize() == CUDA_SUCCESS && cells[0] == 7);
}

static void test_capture_status(void) {
    CUstream stream = new_stream(0);
    CUgraph graph;
    int status;
    CALL(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    CHECK(driver.cuStreamIsCapturing(NULL, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    CALL(cuStreamIsCapturing, stream, &status);
    CHECK(status == CU_STREAM_CAPTURE_STATUS_ACTIVE);
    CHECK(driver.cuStreamSynchronize(stream) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CALL(cuStreamIsCapturing, stream, &status);
    CHECK(status == CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    CHECK(driver.cuStreamEndCapture(stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CALL(cuStreamIsCapturing, stream, &status);
    CHECK(status == CU_STREAM_CAPTURE_STATUS_NONE);
}

static void test_a_free_waits(void) {
    CUdeviceptr source;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CALL(cuMemAlloc, &source, sizeof *cells);
    CALL(cuMemsetD32Async, source, 7, 1, stream);
    CALL(cuMemcpyDtoDAsync, cell(0), source, sizeof *cells, stream);
    CALL(cuMemFree, source);
    CHECK(cells[0] == 7);
}

static void test_a_full_queue_runs_its_oldest_work(void) {
    for (unsigned value = 1; value <= 1000; value++)
        store(0, value, NULL);
    CHECK(cells[0] > 0 && cells[0] < 1000);
    CALL(cuStreamSynchronize, NULL);
    CHECK(cells[0] == 1000);
}

/* Two unordered stores to one cell, 16 times. Gives the winners as bits. */
static int race(void) {
    CUstream streams[] = {new_stream(0), new_stream(0)};
    int winners = 0;
    for (int round = 0; round < 16; round++) {
        store(0, 0, streams[0]);
        store(0, 1, streams[1]);
        CHECK(driver.cuCtxSynchronize() == CUDA_SUCCESS);
        winners = winners << 1 | (int)cells[0];
    }
    return winners;
}

static int run_with_seed(int seed) {
    char text[16];
    snprintf(text, sizeof text, "%d", seed);
    setenv("CUPOLA_CPU_DELAY", text, 1);
    unsetenv("CUPOLA_CHECK");
    is_lazy = seed % 2;
    cpl_cpu_fill_driver(&driver);
    CALL(cuInit, 0);
    void (*const tests[])(void) = {test_legacy_stream_orders_blocking_streams,
                                   test_an_event_covers_only_earlier_work,
                                   test_polling_ends,
                                   test_pageable_uploads_are_staged,
                                   test_pinned_memory_is_touched_late,
                                   test_each_thread_has_a_stream,
                                   test_work_outlives_its_stream_and_graph,
                                   test_capture_status,
                                   test_a_free_waits,
                                   test_a_full_queue_runs_its_oldest_work};
    for (size_t i = 0;; i++) {
        CALL(cuCtxCreate, &context, 0, 0);
        CALL(cuMemAlloc, &memory, CELLS * sizeof *cells);
        cells = (const unsigned *)(uintptr_t)memory;
        if (i == CPL_COUNT(tests))
            return race();
        tests[i]();
        CALL(cuCtxDestroy, context);
    }
}

/* Settings are read once, so each seed gets a process. */
static int winners_with_seed(int seed) {
    int ends[2], winners, status;
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        winners = run_with_seed(seed);
        exit(write(ends[1], &winners, sizeof winners) != sizeof winners);
    }
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(read(ends[0], &winners, sizeof winners) == sizeof winners);
    close(ends[0]);
    close(ends[1]);
    return winners;
}

int main(void) {
    int winners[SEEDS];
    for (int seed = 0; seed < SEEDS; seed++)
        winners[seed] = winners_with_seed(seed);
    CHECK(winners[1] != winners[3] && winners[1] == winners_with_seed(1));
    return 0;
}
