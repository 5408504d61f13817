#include "lazy/explain.h"

#include "base/lock.h"
#include "runtime/context/deferred.h"

#include <cupola/fusion.h>

#include <string.h>

enum { MAX_LOCATION_BYTES = 256, MAX_TEXT_BYTES = 4 << 20 };

atomic_bool cpl_explaining;

static struct {
    cpl_mutex mutex;
    _Atomic(cupola_fusion_locator) locate;
    cpl_text text;
    cpl_text locations; /* terminated strings; a location is one more than an offset here */
    uint32_t last_location, listed_location;
    int launches;
    bool in_list, in_line;
} report = {CPL_MUTEX_INIT};

static const char *const reasons[] = {
    [CPL_BOUNDARY_END] = "no more work was pending",
    [CPL_BOUNDARY_SHAPE] = "has another shape, or reduces other axes",
    [CPL_BOUNDARY_UNRELATED] = "shares no data with it",
    [CPL_BOUNDARY_HAZARD] = "overlaps its memory at other positions",
    [CPL_BOUNDARY_PASSES] = "needs a reduction that more than one block computes",
    [CPL_BOUNDARY_FULL] = "would make the kernel too large",
    [CPL_BOUNDARY_VIEW] = "sees the result through a view that needs it in memory",
    [CPL_BOUNDARY_REPEATED] = "would compute each element many times",
    [CPL_BOUNDARY_MEMORY] = "would need more memory fused than it does alone",
    [CPL_BOUNDARY_TASK] = "has kernels of its own",
};

uint32_t cpl_explain_locate(void) {
    char place[MAX_LOCATION_BYTES] = "";
    cupola_fusion_locator locate = atomic_load(&report.locate);
    if (locate && cpl_is_unlocked())
        locate(place, sizeof place);
    place[sizeof place - 1] = '\0';
    cpl_lock(&report.mutex);
    const char *known = cpl_text_string(&report.locations);
    if (report.locations.length > MAX_TEXT_BYTES || !place[0]) {
        report.last_location = 0;
    } else if (!report.last_location || strcmp(known + report.last_location - 1, place) != 0) {
        report.last_location = (uint32_t)report.locations.length + 1;
        cpl_text_append(&report.locations, place, strlen(place) + 1);
    }
    uint32_t location = report.last_location;
    cpl_unlock(&report.mutex);
    return location;
}

static const char *place_of(uint32_t location) {
    return location && location <= report.locations.length ? report.locations.data + location - 1
                                                           : "an unknown line";
}

static void end_line(void) {
    if (report.in_line)
        cpl_text_add(&report.text, "\n");
    report.in_line = false;
}

static void add_operation(const cpl_node *node) {
    if (report.in_line && node->location == report.listed_location) {
        cpl_text_add(&report.text, ", ");
    } else {
        end_line();
        cpl_text_printf(&report.text, "  %s: ", place_of(node->location));
    }
    cpl_text_add(&report.text, cpl_expression_name(&node->expression));
    report.listed_location = node->location;
    report.in_line = true;
}

/* False once the report has no more room. */
static bool lock_report(void) {
    cpl_lock(&report.mutex);
    return cpl_is_explaining() && report.text.length < MAX_TEXT_BYTES;
}

static void add_record(const cpl_planner *planner, bool unfused) {
    const cpl_record *record = &planner->record;
    const cpl_space *space = &planner->group.space;
    cpl_unfused parts;
    cpl_planner_unfuse(planner, &parts);
    end_line();
    report.in_list = false;
    cpl_text_printf(&report.text, "launch %d: a kernel over %s%s\n", ++report.launches,
                    cpl_shape_format(space->ndim, space->shape).text,
                    unfused ? ", not compiled yet, so the general kernel ran each operation" : "");
    for (int n = 0; n < parts.count; n++)
        add_operation(planner->window.nodes[parts.nodes[n]].node);
    end_line();
    cpl_text_add(&report.text, "  ends because ");
    if (record->next != CPL_NO_NODE) {
        const cpl_node *next = planner->window.nodes[record->next].node;
        cpl_text_printf(&report.text, "the %s at %s ", cpl_expression_name(&next->expression),
                        place_of(next->location));
    }
    cpl_text_printf(&report.text, "%s\n", reasons[record->boundary]);
}

void cpl_explain_record(const cpl_planner *planner, bool unfused) {
    if (lock_report())
        add_record(planner, unfused);
    cpl_unlock(&report.mutex);
}

void cpl_explain_step(const cpl_node *node) {
    if (lock_report()) {
        if (!report.in_list) {
            end_line();
            cpl_text_printf(&report.text, "launch %d: a list of small steps\n", ++report.launches);
        }
        report.in_list = true;
        add_operation(node);
    }
    cpl_unlock(&report.mutex);
}

void cpl_explain_task(const cpl_node *node) {
    if (lock_report()) {
        end_line();
        cpl_text_printf(&report.text, "launch %d: %s\n", ++report.launches,
                        node->expression.task.type ? "a library's kernels" : "a kernel of its own");
        report.in_list = false;
        add_operation(node);
    }
    cpl_unlock(&report.mutex);
}

void cpl_explain_end_of_list(void) {
    lock_report();
    report.in_list = false;
    cpl_unlock(&report.mutex);
}

cupola_status cupola_fusion_explain_begin(cupola_fusion_locator locate) {
    cpl_lock(&report.mutex);
    bool was_explaining = atomic_exchange(&cpl_explaining, true);
    if (!was_explaining) {
        cpl_text_free(&report.text);
        cpl_text_free(&report.locations);
        report.locate = locate;
        report.last_location = 0;
        report.launches = 0;
        report.in_list = report.in_line = false;
    }
    cpl_unlock(&report.mutex);
    return was_explaining
               ? cpl_fail(CUPOLA_ERROR_STATE, "fusion is being explained already; end that first")
               : CUPOLA_OK;
}

cupola_status cupola_fusion_explain_end(const char **text) {
    cupola_status flushed = cpl_flush_deferred();
    cpl_lock(&report.mutex);
    bool was_explaining = atomic_exchange(&cpl_explaining, false);
    end_line();
    if (was_explaining && report.text.length >= MAX_TEXT_BYTES)
        cpl_text_add(&report.text, "and more, which is left out\n");
    cupola_status status = flushed == CUPOLA_OK ? cpl_text_status(&report.text) : flushed;
    *text = cpl_text_string(&report.text);
    cpl_unlock(&report.mutex);
    return was_explaining
               ? status
               : cpl_fail(CUPOLA_ERROR_STATE, "fusion is not being explained; begin that first");
}
