/* The host program's garbage is collected only where any code may safely run. */
#include "check.h"

#include "base/hooks.h"
#include "base/lock.h"

static bool has_interpreter = true;
static int collections;

static void *before_wait(void) {
    has_interpreter = false;
    return &has_interpreter;
}

static void after_wait(void *token) {
    *(bool *)token = true;
}

static bool collect(void) {
    CHECK(has_interpreter && cpl_is_unlocked());
    CHECK(!cpl_collect_garbage());
    collections++;
    return true;
}

static void test_within_waits(void) {
    cpl_wait_begin();
    cpl_wait_begin();
    CHECK(cpl_collect_garbage());
    cpl_wait_end();
    CHECK(!has_interpreter);
    cpl_wait_end();
    CHECK(has_interpreter && cpl_is_unlocked());
}

static void test_under_a_lock(void) {
    static cpl_mutex mutex = CPL_MUTEX_INIT;
    cpl_lock(&mutex);
    cpl_wait_begin();
    CHECK(!cpl_collect_garbage());
    cpl_wait_end();
    cpl_unlock(&mutex);
}

int main(void) {
    CHECK(!cpl_collect_garbage());
    CHECK_OK(cupola_hooks_set(&(cupola_hooks){sizeof(cupola_hooks), .before_wait = before_wait,
                                              .after_wait = after_wait, .collect = collect}));
    CHECK(cpl_collect_garbage());
    test_within_waits();
    test_under_a_lock();
    CHECK(collections == 2);
    return 0;
}
