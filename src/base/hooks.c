#include "base/hooks.h"

#include "base/error.h"
#include "base/lock.h"

cupola_hooks cpl_hooks;

cupola_status cupola_hooks_set(const cupola_hooks *hooks) {
    cupola_hooks read;
    CPL_TRY(cpl_options_read(&read, sizeof read, hooks));
    if (!read.before_wait != !read.after_wait)
        return cpl_fail(CUPOLA_ERROR_VALUE, "give both before_wait and after_wait, or neither");
    cpl_hooks = read;
    return CUPOLA_OK;
}

bool cpl_collect_garbage(void) {
    static _Thread_local bool collecting;
    int waits;
    if (!cpl_hooks.collect || collecting || !cpl_waits_suspend(&waits))
        return false;
    collecting = true;
    bool collected = cpl_hooks.collect();
    collecting = false;
    cpl_waits_resume(waits);
    return collected;
}
