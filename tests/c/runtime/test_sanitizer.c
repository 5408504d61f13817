/* Driver calls give up the interpreter's lock under compute-sanitizer, and only there. */
#include "check.h"

#include "driver/driver.h"

#include <cupola/cupola.h>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

static int waits;

static void *before_wait(void) {
    waits++;
    return &waits;
}

static void after_wait(void *token) {
    CHECK(token == &waits);
}

static int waits_in_a_quick_call(void) {
    CHECK_OK(cupola_hooks_set(&(cupola_hooks){sizeof(cupola_hooks), .before_wait = before_wait,
                                              .after_wait = after_wait}));
    CHECK_OK(cupola_init());
    int version = 0;
    waits = 0;
    CHECK_OK(cupola_driver_version(&version));
    CHECK(version >= 12000);
    return waits;
}

int main(void) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        CHECK(dlopen(STAND_IN, RTLD_NOW) != NULL);
        CHECK(waits_in_a_quick_call() == 1);
        return 0;
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    int counted = waits_in_a_quick_call();
    CHECK(counted == (cpl_sanitizer_is_in_process() ? 1 : 0));
    return 0;
}
