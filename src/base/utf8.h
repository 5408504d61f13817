#ifndef CPL_BASE_UTF8_H
#define CPL_BASE_UTF8_H

/* Makes `text` valid UTF-8, in place. A last character that was cut short is dropped, and any other
 * stray byte becomes a question mark. */
void cpl_utf8_repair(char *text);

#endif
