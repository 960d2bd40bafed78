/* Every command. Each gets its own arguments, the first being its name for messages. */
#pragma once

int fields_main(int count, char **arguments);
int check_main(int count, char **arguments);
int config_main(int count, char **arguments);
int doctor_main(int count, char **arguments);
int history_main(int count, char **arguments);
int incidents_main(int count, char **arguments);
int probe_main(int count, char **arguments);
int top_main(int count, char **arguments);
int pause_main(int count, char **arguments);
int resume_main(int count, char **arguments);
int restart_main(int count, char **arguments);
int release_main(int count, char **arguments);
int inject_main(int count, char **arguments);
int counters_main(int count, char **arguments);
int profile_main(int count, char **arguments);
int record_main(int count, char **arguments);
int report_main(int count, char **arguments);
int selftest_main(int count, char **arguments);
