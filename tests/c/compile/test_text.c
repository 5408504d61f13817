/* Text stays valid UTF-8 wherever it is cut. */
#include "check.h"

#include "base/error.h"
#include "base/utf8.h"

#include <cupola/hooks.h>

#define ACUTE "\xc3\xa9"

static void test_repair(void) {
    static const char *const cases[][2] = {
        {"a" ACUTE "\xe2\x82\xac\xf0\x9f\x99\x82", "a" ACUTE "\xe2\x82\xac\xf0\x9f\x99\x82"},
        {"a\xc3", "a"},
        {"a\xf0\x9f\x99", "a"},
        {"'\xe2\x82' b", "'?\?' b"},
        {"a\xa9", "a?"},
        {"\xc0\xaf", "??"},
        {"\xed\xa0\x80", "???"},
        {"\xf4\x90\x80\x80", "????"},
    };
    for (size_t i = 0; i < CPL_COUNT(cases); i++) {
        char text[16];
        snprintf(text, sizeof text, "%s", cases[i][0]);
        cpl_utf8_repair(text);
        CHECK(strcmp(text, cases[i][1]) == 0);
    }
}

static bool ends_with_a_whole_character(const char *text) {
    return strcmp(text + strlen(text) - 2, ACUTE) == 0;
}

static void test_error_records(void) {
    static char name[4001];
    for (size_t i = 0; i + 1 < sizeof name; i++)
        name[i] = ACUTE[i % 2];
    cpl_error_set("%s", name);
    CHECK(ends_with_a_whole_character(cupola_error_message()));
    cpl_error_explain("ab");
    CHECK(ends_with_a_whole_character(cupola_error_message()));
    cpl_error_set("'%.3s'", name);
    CHECK(strcmp(cupola_error_message(), "'" ACUTE "?'") == 0);
    cpl_error_set_log(ACUTE "\xc3");
    CHECK(strcmp(cupola_error_log(), ACUTE) == 0);
}

static char warning[16];

static void keep_warning(const char *message) {
    snprintf(warning, sizeof warning, "%s", message);
}

static void test_warnings(void) {
    CHECK_OK(cupola_hooks_set(&(cupola_hooks){sizeof(cupola_hooks), .warn = keep_warning}));
    cpl_warn("%.3s", ACUTE ACUTE);
    CHECK(strcmp(warning, ACUTE) == 0);
}

int main(void) {
    test_repair();
    test_error_records();
    test_warnings();
    return 0;
}
