// Every function of the library, given every wrong argument. Takes an engine's socket, and prints
// only what goes wrong.
#include <warpgauge.h>

#include <atomic>
#include <cmath>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

static std::atomic<int> failures;

static void check(bool holds, int line)
{
    if (!holds) {
        std::printf("line %d: %s\n", line, warpgauge_error());
        failures++;
    }
}

#define CHECK(condition) check(condition, __LINE__)
#define GIVES(result, call) \
    CHECK((call) == WARPGAUGE_##result && (*warpgauge_error() != 0) == (WARPGAUGE_##result != 0))

static const char *const metric = "sm__cycles_active", *const field = "DCGM_FI_DEV_GPU_UTIL";
static warpgauge_handle catalog, engine, table;

static void refuse_as_table(warpgauge_handle wrong)
{
    size_t rows = 1;
    char text[8] = "x";
    double number = 0;

    GIVES(BAD_HANDLE, warpgauge_rows(wrong, &rows));
    GIVES(BAD_HANDLE, warpgauge_text(wrong, 0, "name", text, sizeof(text)));
    GIVES(BAD_HANDLE, warpgauge_number(wrong, 0, "gpu", &number));
    CHECK(rows == 0 && text[0] == 0 && std::isnan(number));
}

static void refuse_as_catalog(warpgauge_handle wrong)
{
    warpgauge_handle out = 1;

    GIVES(BAD_HANDLE, warpgauge_metrics(wrong, &out));
    GIVES(BAD_HANDLE, warpgauge_describe(wrong, metric, &out));
    GIVES(BAD_HANDLE, warpgauge_plan(wrong, &metric, 1, &out));
    CHECK(out == 0);
}

static void refuse_as_engine(warpgauge_handle wrong)
{
    warpgauge_handle out;

    GIVES(BAD_HANDLE, warpgauge_watch(wrong, &field, 1, 1000));
    GIVES(BAD_HANDLE, warpgauge_watch_entities(wrong, &field, 1, &field, 1, 1000));
    GIVES(BAD_HANDLE, warpgauge_read(wrong, &out));
}

static void refuse_as_anything(warpgauge_handle wrong)
{
    refuse_as_table(wrong);
    refuse_as_catalog(wrong);
    refuse_as_engine(wrong);
    GIVES(BAD_HANDLE, warpgauge_close(wrong));
}

static void wrong_handles()
{
    for (warpgauge_handle made_up : {UINT64_C(0), UINT64_C(1), table + 1, ~table, UINT64_MAX})
        refuse_as_anything(made_up);
    for (warpgauge_handle other : {catalog, engine})
        refuse_as_table(other);
    for (warpgauge_handle other : {table, engine})
        refuse_as_catalog(other);
    for (warpgauge_handle other : {table, catalog})
        refuse_as_engine(other);
}

static void nowhere_to_answer(const char *socket)
{
    char text[8];

    GIVES(BAD_ARGUMENT, warpgauge_rows(table, nullptr));
    GIVES(BAD_ARGUMENT, warpgauge_text(table, 0, "name", nullptr, 8));
    GIVES(BAD_ARGUMENT, warpgauge_text(table, 0, "name", text, 0));
    GIVES(BAD_ARGUMENT, warpgauge_number(table, 0, "name", nullptr));
    GIVES(BAD_ARGUMENT, warpgauge_chips(nullptr));
    GIVES(BAD_ARGUMENT, warpgauge_open_catalog("H100", nullptr));
    GIVES(BAD_ARGUMENT, warpgauge_metrics(catalog, nullptr));
    GIVES(BAD_ARGUMENT, warpgauge_describe(catalog, metric, nullptr));
    GIVES(BAD_ARGUMENT, warpgauge_plan(catalog, &metric, 1, nullptr));
    GIVES(BAD_ARGUMENT, warpgauge_connect(socket, nullptr));
    GIVES(BAD_ARGUMENT, warpgauge_read(engine, nullptr));
}

static void wrong_name(const char *name, warpgauge_result expected)
{
    warpgauge_handle out;
    char text[8];
    double number;

    CHECK(warpgauge_text(table, 0, name, text, sizeof(text)) == expected);
    CHECK(warpgauge_number(table, 0, name, &number) == expected);
    CHECK(warpgauge_open_catalog(name, &out) == expected);
    CHECK(warpgauge_describe(catalog, name, &out) == expected);
    CHECK(warpgauge_plan(catalog, &name, 1, &out) == expected);
    CHECK(warpgauge_watch(engine, &name, 1, 1000) == expected);
}

static void out_of_range(const std::string &socket)
{
    warpgauge_handle out;
    char text[2];
    double number;

    for (size_t count : {size_t{0}, size_t{769}, SIZE_MAX}) {
        GIVES(BAD_ARGUMENT, warpgauge_plan(catalog, &metric, count, &out));
        GIVES(BAD_ARGUMENT, warpgauge_watch(engine, &field, count, 1000));
    }
    for (uint32_t interval_ms : {0U, 9U, UINT32_MAX})
        GIVES(BAD_ARGUMENT, warpgauge_watch(engine, &field, 1, interval_ms));
    GIVES(BAD_ARGUMENT, warpgauge_plan(catalog, nullptr, 1, &out));
    GIVES(BAD_ARGUMENT, warpgauge_watch(engine, nullptr, 1, 1000));
    for (const char *entity : {"", "cpu:0", "instance:", "instance:-1", "gpu_link:0", "*"})
        GIVES(BAD_ARGUMENT, warpgauge_watch_entities(engine, &entity, 1, &field, 1, 1000));
    for (size_t count : {size_t{0}, size_t{513}, SIZE_MAX})
        GIVES(BAD_ARGUMENT, warpgauge_watch_entities(engine, &field, count, &field, 1, 1000));
    GIVES(BAD_ARGUMENT, warpgauge_watch_entities(engine, nullptr, 1, &field, 1, 1000));
    GIVES(BAD_ARGUMENT, warpgauge_text(table, SIZE_MAX, "name", text, sizeof(text)));
    GIVES(BAD_ARGUMENT, warpgauge_number(table, 0, "name", &number));
    GIVES(NO_ROOM, warpgauge_text(table, 0, "name", text, sizeof(text)));
    GIVES(BAD_ARGUMENT, warpgauge_connect("", &out));
    GIVES(UNAVAILABLE, warpgauge_connect((socket + ".absent").c_str(), &out));
    GIVES(UNAVAILABLE, warpgauge_connect((socket + std::string(110, 'x')).c_str(), &out));
}

static void too_many_handles()
{
    std::vector<warpgauge_handle> all;
    warpgauge_handle next;

    while (warpgauge_chips(&next) == WARPGAUGE_OK && all.size() < 5000)
        all.push_back(next);
    CHECK(all.size() == 4096 - 3);
    GIVES(NO_ROOM, warpgauge_read(engine, &next));
    for (warpgauge_handle each : all)
        GIVES(OK, warpgauge_close(each));
    GIVES(OK, warpgauge_chips(&next)); // takes the place of all[0]
    refuse_as_anything(all[0]);
    GIVES(OK, warpgauge_close(next));
}

// Threads share a connection, and close each other's tables while those are being read.
static void race()
{
    std::atomic<warpgauge_handle> shared{0};
    std::vector<std::thread> threads;

    for (int i = 0; i < 4; i++) {
        threads.emplace_back([&] {
            for (int round = 0; round < 50; round++) {
                warpgauge_handle fresh;
                char text[WARPGAUGE_TEXT_SIZE];
                GIVES(OK, warpgauge_read(engine, &fresh));
                warpgauge_close(shared.exchange(fresh));
                warpgauge_result result = warpgauge_text(shared, 0, "field", text, sizeof(text));
                CHECK(result == WARPGAUGE_BAD_HANDLE || text == std::string(field));
            }
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    GIVES(OK, warpgauge_close(shared));
}

int main(int, char **arguments)
{
    refuse_as_anything(4096);
    GIVES(OK, warpgauge_open_catalog("H100", &catalog));
    GIVES(OK, warpgauge_connect(arguments[1], &engine));
    GIVES(OK, warpgauge_metrics(catalog, &table));
    GIVES(OK, warpgauge_watch(engine, &field, 1, 100));
    wrong_handles();
    nowhere_to_answer(arguments[1]);
    for (const std::string &name : {std::string(), std::string(256, 'x')})
        wrong_name(name.c_str(), WARPGAUGE_BAD_ARGUMENT);
    wrong_name(nullptr, WARPGAUGE_BAD_ARGUMENT);
    for (const std::string &name : {std::string("%s%n\xff\n"), std::string(255, '.')})
        wrong_name(name.c_str(), WARPGAUGE_REFUSED);
    out_of_range(arguments[1]);
    too_many_handles();
    race();
    for (warpgauge_handle each : {catalog, engine, table}) {
        GIVES(OK, warpgauge_close(each));
        refuse_as_anything(each);
    }
    return failures != 0;
}
