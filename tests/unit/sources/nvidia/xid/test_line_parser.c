#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "sources/nvidia/xid/line_parser.h"
#include "unit.h"

#define XID "NVRM: Xid (PCI:0000:3b:00): "
#define NOTICE "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus."

static struct xid_parser parser;
static struct xid_line found;

static bool feed_at(const char *line, int64_t now_ns)
{
    return xid_parser_feed(&parser, line, strlen(line), now_ns, &found);
}

static bool feed(const char *line)
{
    return feed_at(line, SECOND);
}

static void every_header_with_every_address(void **state)
{
    static const char *const headers[] = {
        "",
        "4,1021,5140900,-;",
        "3,7,12,-,caller=T1;",
        "[   12.345678] ",
        "<4>[ 1.5] ",
        "[ 1.5][ T123] ",
        "[Fri Dec 25 05:19:11 2026] ",
        "kern  :warn  : [ 1.5] ",
        "2026-12-25T05:19:11,123456+00:00 ",
        "Dec  5 05:19:11 node kernel: ",
        "kernel: ",
        "Dec 25 05:19:11 kernel-ci kernel: [12.5] ",
        "2026-12-25T05:19:11+00:00 node kernel: ",
        "[   12.345678] node kernel: ",
        "<4>1 2026-12-25T05:19:11Z node kernel - - - ",
    };
    static const char *const addresses[] = {
        "0001:3b:02",
        "PCI:0001:3b:02",
        "PCI:0001:3B:02.0",
        "PCI:0001:3b:02 GPU-I:05",
        "PCI:0001:3b:02 GPU-I:05 GPU-CI:01",
    };
    struct pci_address gpu;
    char line[200];

    assert_true(pci_address_parse("00000001:3B:02.0", &gpu));
    for (size_t h = 0; h < ARRAY_LEN(headers); h++) {
        for (size_t a = 0; a < ARRAY_LEN(addresses); a++) {
            snprintf(line, sizeof(line), "%sNVRM: Xid (%s): 13, Ch 1\r", headers[h], addresses[a]);
            if (!feed(line))
                fail_msg("missed %s", line);
            assert_true(pci_address_equal(&found.gpu, &gpu));
            assert_int_equal(found.xid.code, 13);
            assert_string_equal(found.xid.detail, "Ch 1");
        }
    }
}

static void processes(void **state)
{
    static const struct {
        const char *line;
        int pid;
        const char *name, *detail;
    } cases[] = {
        {XID "31, pid=1234, name=python3, Ch 00000008, intr 1", 1234, "python3",
         "Ch 00000008, intr 1"},
        {XID "31, pid='<unknown>', name=<unknown>, Ch 08", 0, "", "Ch 08"},
        {XID "31, pid=1234, Ch 08", 1234, "", "Ch 08"},
        {XID "31, pid=1234", 1234, "", ""},
        {XID "31, pid=7, name=my job, v2, Ch 08", 7, "my job, v2", "Ch 08"},
        {XID "31, pid=7, name=a, Ch 08, intr 1", 7, "a", "Ch 08, intr 1"},
        {"4,1,1,-;" XID "31, pid=7, name=caf\\xc3\\xa9\\x1b, a\\x0ab", 7, "caf\xc3\xa9?", "a?b"},
        {XID "31, pid=99999999999999999999999, x", 0, "", "x"},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_true(feed(cases[i].line));
        assert_int_equal(found.xid.pid, cases[i].pid);
        assert_string_equal(found.xid.process, cases[i].name);
        assert_string_equal(found.xid.detail, cases[i].detail);
    }
}

static void other_lines_are_not_xids(void **state)
{
    static const char *const lines[] = {
        "",
        "12,1,1,-;" XID "48, x",
        "<12>" XID "48, x",
        "Dec 25 05:19:11 node ann: " XID "48, x",
        "2026-12-25T05:19:11Z node ann: kernel: " XID "48, x",
        "[ 1.0] audit: " XID "48, x",
        "nvidia-nvswitch3: SXid (PCI:0000:3b:00.0): 12028, Non-fatal",
        "NVRM: SXid (PCI:0000:3b:00.0): 12028, x",
        XID "4294967344, x",
        XID "4x",
        XID,
        "NVRM: GPU at PCI:0000:3b:00: GPU-0a1b",
        "NVRM: Xid (PCI:0000:3b): 48, x",
    };

    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        if (feed(lines[i]))
            fail_msg("believed %s", lines[i]);
}

static void a_lost_gpu_is_one_xid(void **state)
{
    assert_true(feed_at(XID "79, pid=1, GPU has fallen off the bus.", 100 * SECOND));
    assert_false(feed_at(NOTICE, 100 * SECOND));

    assert_true(feed_at(NOTICE, 200 * SECOND));
    assert_false(feed_at(XID "79, x", 200 * SECOND));
    assert_true(feed_at(XID "79, x", 200 * SECOND));
    assert_true(feed_at("NVRM: GPU at 0000:01:00.0 has fallen off the bus.", 200 * SECOND));

    assert_false(feed_at("[ 1.0] NVRM: The NVIDIA GPU 0000:b3:00.0", 300 * SECOND));
    assert_false(
        feed_at("   NVRM: (PCI ID: 10de:26b5) installed in this system has", 300 * SECOND));
    assert_true(feed_at("   NVRM: fallen off the bus and is not responding", 300 * SECOND));
    assert_int_equal(found.gpu.bus, 0xb3);
    assert_int_equal(found.xid.code, 79);
    assert_true(feed_at("4,1,1,-;NVRM: The NVIDIA GPU 0000:b4:00.0\\x0aNVRM: fallen off the bus",
                        300 * SECOND));
}

static void repeats_severities_and_actions(void **state)
{
    assert_true(
        feed("Dec 25 05:19:11 n kernel: message repeated 7 times: [ [1.0] " XID "45, Ch 1]"));
    assert_int_equal(found.times, 7);
    assert_string_equal(found.xid.detail, "Ch 1");
    assert_true(feed(XID "149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 08"));
    assert_int_equal(xid_severity(&found.xid), SEVERITY_FATAL);
    assert_true(feed(XID "145, RLW_SRC_TRACK Nonfatal XC0 i0 Link 00"));
    assert_int_equal(xid_severity(&found.xid), SEVERITY_NONFATAL);
    assert_true(feed(XID "154, GPU recovery action changed from 0x0 (None) to 0x2 (Reboot)"));
    assert_int_equal(xid_recovery_action(&found.xid), 2);
}

static void damaged_lines_give_printable_text(void **state)
{
    static const char whole[] =
        "4,1,1,-;message repeated 2 times: [ " XID "31, pid=1, name=a\\x41, b]";
    unsigned seed = 1, accepted = 0;

    for (int round = 0; round < 100000; round++) {
        size_t length = 1 + rand_r(&seed) % (sizeof(whole) - 1);
        char *line = memcpy(malloc(length), whole, length);
        line[rand_r(&seed) % length] = (char)rand_r(&seed);
        if (xid_parser_feed(&parser, line, length, SECOND, &found)) {
            accepted++;
            assert_null(strpbrk(found.xid.process, "\n\r\033"));
            assert_null(strpbrk(found.xid.detail, "\n\r\033"));
        }
        free(line);
    }
    assert_true(accepted > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_header_with_every_address),
        cmocka_unit_test(processes),
        cmocka_unit_test(other_lines_are_not_xids),
        cmocka_unit_test(a_lost_gpu_is_one_xid),
        cmocka_unit_test(repeats_severities_and_actions),
        cmocka_unit_test(damaged_lines_give_printable_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
