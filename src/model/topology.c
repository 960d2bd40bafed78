#include "model/topology.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    END_WIDTH = 3, /* two characters and a space */
};

static const char path_letters[] = "BPMHNS-";
static const char *const end_words[] = {"__", "--", "??", "sw"}; /* from LINK_ABSENT up */

void topology_set_path(char text[VALUE_TEXT_SIZE], unsigned gpu, enum pci_path path)
{
    for (size_t at = strlen(text); at <= gpu; at++)
        text[at] = path_letters[at == gpu ? path : PATH_UNKNOWN];
}

enum pci_path topology_path(const char *text, unsigned gpu)
{
    const char *letter = gpu < strlen(text) ? strchr(path_letters, text[gpu]) : NULL;

    return letter != NULL ? (enum pci_path)(letter - path_letters) : PATH_UNKNOWN;
}

void topology_write_links(const struct link_ends *ends, char text[VALUE_TEXT_SIZE])
{
    for (size_t link = 0; link < MAX_LINKS; link++) {
        int end = ends->of[link];
        if (end < 0)
            snprintf(text + link * END_WIDTH, END_WIDTH + 1, "%s ", end_words[end - LINK_ABSENT]);
        else
            snprintf(text + link * END_WIDTH, END_WIDTH + 1, "%02u ", (unsigned)end % 100);
    }
    text[MAX_LINKS * END_WIDTH - 1] = '\0';
}

static int read_end(const char *word)
{
    if (isdigit((unsigned char)word[0]) && isdigit((unsigned char)word[1]))
        return 10 * (word[0] - '0') + word[1] - '0';
    for (size_t i = 0; i < ARRAY_LEN(end_words); i++) {
        if (strncmp(word, end_words[i], 2) == 0)
            return LINK_ABSENT + (int)i;
    }
    return LINK_ABSENT;
}

struct link_ends topology_links(const char *text)
{
    struct link_ends ends;

    for (size_t link = 0, length = strlen(text); link < MAX_LINKS; link++)
        ends.of[link] = link * END_WIDTH < length ? read_end(text + link * END_WIDTH) : LINK_ABSENT;
    return ends;
}

uint32_t topology_links_to(const struct link_ends *own, unsigned peer,
                           const struct link_ends *peers)
{
    bool peer_has_switch = false;
    uint32_t mask = 0;

    for (size_t link = 0; link < MAX_LINKS; link++)
        peer_has_switch |= peers->of[link] == LINK_TO_SWITCH;
    for (size_t link = 0; link < MAX_LINKS; link++) {
        if (own->of[link] == (int)peer || (own->of[link] == LINK_TO_SWITCH && peer_has_switch))
            mask |= UINT32_C(1) << link;
    }
    return mask;
}
