#include "codec/json_text.h"

#include "base/text.h"

json_t *json_text(const char *text)
{
    if (text == NULL || text[0] == '\0')
        return json_null();
    char *copy = xstrdup(text);
    text_make_printable(copy);
    json_t *string = json_string(copy);
    free(copy);
    return string;
}
