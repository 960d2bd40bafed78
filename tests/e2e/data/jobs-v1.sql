-- A jobs.db of format version 1. Every later warpgauge must open it: never edit it to pass a test.
PRAGMA application_id = 1464289858;
PRAGMA user_version = 1;
CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL,
                      PRIMARY KEY (kind, key));

INSERT INTO records VALUES ('numbering', 'group', '{"next": 3}');
INSERT INTO records VALUES ('group', '2', '{"name": "training",
  "uuids": ["GPU-513a0000-0000-4000-8000-000000000000", "GPU-0a1b2c3d-1111-2222-3333-444455556666"],
  "health_mask": 16, "health_interval_ms": 30000, "job_interval_ms": 0}');

INSERT INTO records VALUES ('numbering', 'field_group', '{"next": 5}');
INSERT INTO records VALUES ('field_group', '4', '{"id": 4, "name": "heat", "fields": [150, 155]}');

INSERT INTO records VALUES ('running_job', 'running', '{"started_ns": 1700000000000000000,
  "boot_id": "00000000-0000-4000-8000-000000000000", "origin_ns": 5000000000,
  "elapsed_ns": 60000000000, "interval_ms": 5000, "engine_restarts": 0, "simulated": true,
  "gpus": [{"uuid": "GPU-513a0000-0000-4000-8000-000000000000", "name": "NVIDIA H100 80GB HBM3",
    "gpu": 0,
    "gauges": {"power_watts": {"sum": 18000.0, "seconds": 60.0, "min": 70.0, "max": 700.0,
                               "last": 300.0}},
    "counters": {"energy": {"change": 18000.0, "seconds": 60.0, "last": 0.0, "last_at": 60.0,
                            "joined": true}},
    "energy": {"power_sum": 18000.0, "power_seconds": 60.0, "overlap_sum": 18000.0,
               "overlap_seconds": 60.0},
    "processes": {"complete": true, "list": []},
    "xids": {"count": 1, "list": [{"code": 13, "at": 31.5}]},
    "health": {"level": "well", "incidents": []}}]}');

INSERT INTO records VALUES ('finished_job', 'done', '{"stopped": 1699990120.0, "pids": [4242]}');
INSERT INTO records VALUES ('report', 'done', '{"version": 1, "id": "done", "simulated": true,
  "started": 1699990000.0, "stopped": 1699990120.0, "seconds": 120.0, "interval_ms": 5000,
  "engine_restarts": 0,
  "gpus": [{"gpu": 0, "uuid": "GPU-513a0000-0000-4000-8000-000000000000",
    "name": "NVIDIA H100 80GB HBM3", "health": {"level": "well", "incidents": []},
    "power_watts": {"mean": 300.0, "min": 70.0, "max": 412.5, "measured_share": 1.0},
    "energy": {"joules": 36000.0, "counter_seconds": 120.0, "integrated_seconds": 0.0,
               "unaccounted_seconds": 0.0, "measured_share": 1.0},
    "processes": {"complete": true, "measured_share": 1.0, "list": [{"pid": 4242, "name": "train",
      "peak_memory_bytes": 1073741824, "first_seen": 5.0, "last_seen": 115.0}]},
    "xids": {"count": 0, "list": [], "measured_share": 1.0},
    "ecc_double_bit": {"count": 0, "measured_share": 1.0},
    "throttled_power": {"seconds": 12.0, "share": 0.1, "measured_share": 1.0},
    "sm_active": null,
    "missing": {"sm_active": {"status": "paused", "text": "profiling has been paused"}}}]}');
