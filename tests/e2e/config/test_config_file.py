"""--config-file and `config`: dcgm-exporter's YAML, and the flags that came with it."""

import base64
import errno
import json
import os
import re
import socket
import subprocess
import urllib.error

import bcrypt
import pytest

from harness import BUILD, ROOT, UTIL, Engine, run, wait_for

SAMPLES = ROOT / "tests" / "fuzz" / "corpus" / "config_file"
NEWEST = SAMPLES / "version_2_of_4_9_0.yaml"
TEMP, POWER = "DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_POWER_USAGE"
MEMORY_UTIL = "DCGM_FI_DEV_MEM_COPY_UTIL"
OFF = {"kubernetes": False, "container": False, "hpc_jobs": False}
OUTPUTS = {"p": {"type": "prometheus", "schema": "dcgm/v1"}}


def rows(*names):
    return [{"name": name, "prometheus_type": "gauge", "help": "Mine."} for name in names]


def newest(top=None, **entry):
    listed = {} if "file" in entry else {"fields": rows(TEMP, POWER)}
    return {"version": 2, "metrics": [{"name": "m", "enrichment": OFF, **listed, **entry}],
            "outputs": OUTPUTS, **(top or {})}


@pytest.fixture
def write(tmp_path):
    def write(content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "config.yaml").write_bytes(text.encode())
        return tmp_path / "config.yaml"
    return write


def config(verb, *arguments, **variables):
    return run("config", verb, *arguments, env={**os.environ, **variables})


def show(*arguments, **variables):
    """The settings by flag, and each field's interval by its name."""
    done = config("show", *arguments, **variables)
    assert done.returncode == 0, done.stderr
    return dict(re.findall(r"^--([-\w]+)=(.*)", done.stdout, re.M) +
                re.findall(r"^(\w+), \w+, every (.*)", done.stdout, re.M))


def ignored_keys(path):
    return sorted(re.findall(r"yaml:\d+: (\S+) is ignored", config("show", path).stderr))


def test_every_key_of_the_newest_schema_takes_effect_or_is_named_once():
    expected = {
        "collect-interval": "20000", TEMP: "20s", POWER: "1.5s", "devices": "g:0,2-3+i",
        "xid-count-window-size": "420000", "clock-events-count-window-size": "420000",
        "kubernetes": "true", "container-labels": "false", "kubernetes-enable-dra": "true",
        "address": "127.0.0.1:9555", "remote-hostengine-info": "unix://engine.sock",
        "pod-resources-kubelet-socket": "kubelet.sock", "kubernetes-gpu-id-type": "device-name",
        "nvidia-resource-names": "a.example/gpu,b.example/gpu", "kubernetes-virtual-gpus": "true",
        "kubernetes-enable-pod-uid": "true", "kubernetes-enable-pod-labels": "true",
        "kubernetes-pod-label-allowlist-regex": "^app$,(?:^x{1,2}$)",
        "container-runtime-socket": "runtime.sock", "hpc-job-mapping-dir": "jobs",
        "hpc-job-mapping-max-file-bytes": "100", "hpc-job-mapping-max-job-id-bytes": "10",
        "hpc-job-mapping-max-jobs-per-file": "3", "web-read-timeout": "3s",
        "web-write-timeout": "40s", "web-systemd-socket": "true", "health-require-gpus": "true",
        "web-config-file": "/absent/web.yaml", "log-format": "json", "debug": "true"}
    assert show(NEWEST).items() >= expected.items()
    kept = ["sources.dcgm.watch.max_keep_age", "sources.dcgm.watch.max_keep_samples"]
    assert ignored_keys(NEWEST) == sorted([
        *kept, *(f"metrics[0].overrides[0].{key}" for key in kept),
        "metrics[0].entities.switch", "metrics[0].entities.cpu", "sources.dcgm.cleanup_timeout",
        "sources.dcgm.detect_bind_unbind.enabled", "sources.dcgm.detect_bind_unbind.every",
        "sources.dcgm.embedded_log", "server.max_concurrent_scrapes", "server.profiling",
        "observability.metrics.enabled",
        *(f"debug_dump.{key}" for key in ["enabled", "directory", "retention", "min_interval",
                                          "max_file_bytes", "max_total_bytes", "max_files"])])


@pytest.mark.parametrize("name, ignored, told", [("version_1", 8, "version 1."),
                                                 ("version_2_of_4_8_4", 4, "4.8.4")])
def test_the_older_schemas(name, ignored, told):
    path = SAMPLES / f"{name}.yaml"
    assert show(path).items() >= {"collect-interval": "20000", TEMP: "20s", POWER: "1.5s"}.items()
    assert len(set(ignored_keys(path))) == ignored
    assert told in config("explain", path).stdout.splitlines()[0]


def test_the_manual_has_every_key():
    table = (ROOT / "src/config/yaml/key_table.c").read_text()
    manual = (ROOT / "docs/reference/config-file.md").read_text()
    keys = set(re.findall(r"\w+", " ".join(re.findall(r'\{"([^"]+)",\s+V', table))))
    assert "web_config_file" in keys
    assert keys <= set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", manual))))


def test_a_flag_goes_before_a_variable_and_that_before_the_file(write, tmp_path):
    path = write(newest(every="3s", overrides=[{"match": [POWER], "every": "1s"}]))
    assert show(path)[TEMP] == "3s"
    assert show(path, DCGM_EXPORTER_INTERVAL="4000")[TEMP] == "4s"
    assert show(path, "-c", 5000, DCGM_EXPORTER_INTERVAL="4000")[TEMP] == "5s"
    assert (f"--collect-interval=4000\n    from $DCGM_EXPORTER_INTERVAL\n"
            f"    which goes before {path}:1: metrics[0].every\n"
            in config("explain", path, DCGM_EXPORTER_INTERVAL="4000").stdout)
    (tmp_path / "other.csv").write_text(UTIL)
    done = config("show", path, "-f", tmp_path / "other.csv")
    assert done.stdout.endswith(f"\n\n{UTIL}, gauge, every 3s\n") and "matches none" in done.stderr


def test_it_answers_as_dcgm_exporter_too(write):
    done = subprocess.run([BUILD / "dcgm-exporter", "config", "validate"], text=True,
                          env={**os.environ, "DCGM_EXPORTER_CONFIG_FILE": str(write(newest()))},
                          capture_output=True)
    assert (done.returncode, done.stdout) == (0, "The configuration is valid: 2 fields.\n")


SAVED = {
    "Windows": lambda text: "\ufeff---\r\n" + text.replace("\n", "\r\n"),
    "comments": lambda text: "# mine\n---\n" + text.replace("\n", "  # a note\n\n") + "...\n",
    "quoted": lambda text: re.sub(r": (\d+\w*|true|false)$", r': "\1"', text, flags=re.M),
    "words": lambda text: text.replace(": true", ": Yes").replace(": false", ": off"),
    "merged": lambda text: text.replace("server:\n", "server:\n  <<: [{read_timeout: 9s}]\n")
    .replace("prometheus_type: gauge", "<<: &type {prometheus_type: gauge}", 1)
    .replace("prometheus_type: gauge\n", "<<: *type\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_means_the_same(write, form):
    assert show(write(SAVED[form](NEWEST.read_text()))) == show(NEWEST)


def every(*patterns, **more):
    return {"match": list(patterns), "every": "1s", **more}


def pod_labels(**keys):
    return {"version": 2, "sources": {"kubernetes": {"pod_labels": {"enabled": True, **keys}}}}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(9))
MISTAKES = [
    ("# nothing\n", ":1: the file is empty"),
    ("server: {}", "needs a line"),
    ("version: 3", "version must be 1 or 2"),
    ("version: 2\n---\nversion: 2", ":3: the file has a second document"),
    ("version: 2\nversion: 2", ":2: version is given twice"),
    ("version: 2\nserver:\n  web_config: w",
     ":3: server.web_config is not a key here; the nearest is web_config_file"),
    ("version: 2\nserver:\nweb_config_file: w", "there is a key server.web_config_file"),
    ("version: 2\nserver.web_config_file: w", "is not a key here"),
    ("version: 1\nserver: {web_config_file: w}", "a key of version 2 as dcgm-exporter 4.9.0"),
    ("version: 2\nserver: {web_config_file: [w]}", "must be a single value"),
    ('version: 2\nserver: {web_config_file: "\\0w"}', "must be a single value"),
    ("version: 2\nserver: {web_config_file: absent}", "/absent: No such file"),
    ("version: 2\nserver:\n\tprofiling: true", "line 3 has a leading tab"),
    ("version: 2\nserver: {profiling: maybe}", "takes true or false"),
    (pod_labels(), "needs patterns in allow"),
    (pod_labels(allow=["app,."]), "allow[0] cannot be used: give each pattern an item"),
    (pod_labels(allow=["a (b"]), 'allow[0] cannot be used: "a (b" is not a valid pattern'),
    (newest(every=30000), "every takes a duration with its unit"),
    (newest(every="1ms"), "at least 0.01s"),
    (newest(file="a.csv", fields=rows(TEMP)), "exactly one of file and fields"),
    (newest(fields=rows(TEMP, TEMP)), "fields[1] repeats"),
    (newest(fields=[{"name": TEMP, "help": "h"}]), "needs prometheus_type"),
    ("version: 1\nmetrics:\n  fields:\n  - {name: DCGM_FI_DEV_GPU_TEPM, prometheusType: gauge,"
     " help: h}", f"the nearest name is {TEMP}"),
    (newest({"outputs": None}), "needs an output"),
    (newest({"outputs": {"p": {"type": "otlp", "schema": "dcgm/v1"}}}), "one of prometheus"),
    (newest(overrides=[every("*_CLOCK")]), "overrides[0] matches none"),
    (newest(overrides=[every("/POWER/")]), "overrides[0] matches none"),
    (newest(overrides=[every("*"), every(POWER)]), f"overrides[1] matches {POWER}, which already"),
    (newest(overrides=[every("@fast")]), "leading @"),
    (newest(overrides=[every("/(/")]), "not a valid pattern"),
    (newest(overrides=[every(TEMP, "/(([A-Z_]+)+)+[0-9]|.*POWER.*/")]),
     "overrides[0] has the pattern /(([A-Z_]+)+)+[0-9]|.*POWER.*/, which takes too many steps"),
    (newest(overrides=[every(POWER, window="1m")]), "exactly one of every and window"),
    (newest(overrides=[{"match": ["*"], "window": "1m"}]), "which has no window"),
    (newest(overrides=[every(*[POWER] * 1025)]), "limit of 1024 patterns"),
    (newest(entities={"gpu": {"gpus": [0]}}), "policy: explicit"),
    (newest(entities={"gpu": {"policy": "explicit"}}), "selects nothing"),
    (newest(entities={"gpu": {"policy": "explicit", "gpus": [0] * 1025}}), "1 to 1024"),
    (newest(enrichment={"kubernetes": True, "container": True}), "container cannot be true"),
    (newest(enrichment={**OFF, "kubernetes": True, "dra": True}), "needs the block sources.dra"),
    ("#" * 262145, "limit of 256 KiB"),
    ("[" * 1000, "nested more than 16 deep"),
    (LAUGHS, "larger than 512 KiB with its aliases expanded"),
    ("version: 2\nserver: &a {<<: *a}", "must name another map"),
]


@pytest.mark.parametrize("content, cause", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named(write, tmp_path, content, cause):
    done = config("validate", write(content))
    assert done.returncode == 1 and cause in done.stderr, done.stderr
    assert str(tmp_path) in done.stderr


@pytest.mark.parametrize("switches, has_kubelet, pods, containers", [
    ({}, True, "true", "false"),
    ({}, False, "false", "true"),
    ({"container": True}, True, "false", "true"),
    ({"kubernetes": True}, False, "true", "false"),
    ({"container": False}, False, "true", "false")])
def test_pods_and_containers_exclude_each_other(write, tmp_path, switches, has_kubelet, pods,
                                                containers):
    if has_kubelet:
        (tmp_path / "kubelet").touch()
    shown = show(write(newest(enrichment=switches)),
                 "--pod-resources-kubelet-socket", tmp_path / "kubelet")
    assert (shown["kubernetes"], shown["container-labels"]) == (pods, containers)


def test_a_simulation_that_requires_containers_must_name_their_runtime(write):
    given = [write(newest(enrichment={**OFF, "container": True})), "--simulate", "h100"]
    done = config("show", *given)
    assert done.returncode == 1 and "--container-runtime-socket names" in done.stderr
    assert config("show", *given, "--container-runtime-socket", "runtime.sock").returncode == 0


def test_an_unknown_variable_is_named_but_a_service_link_is_not(write):
    links = {"SERVICE_HOST": "127.0.0.1", "SERVICE_PORT": "1", "SERVICE_PORT_METRICS": "1",
             "PORT": "tcp://127.0.0.1:1", "PORT_9400_TCP_ADDR": "127.0.0.1",
             "TWO_SERVICE_HOST": "127.0.0.1"}
    given = {**links, "ADDRESS": "secret", "INTERVALL": "5", "DEBUG": "false"}
    done = config("validate", write(newest()),
                  **{f"DCGM_EXPORTER_{name}": value for name, value in given.items()})
    assert done.returncode == 0 and "secret" not in done.stderr
    assert re.findall(r"EXPORTER_(\w+) is unknown.*EXPORTER_(\w+)", done.stderr) == [
        ("ADDRESS", "LISTEN"), ("INTERVALL", "INTERVAL")]


def test_wrong_usage_exits_with_2():
    assert run("serve", "--check", "--colectors=x").returncode == 2
    assert config("show", "-c", "soon").returncode == 2
    assert config("show", "-d", "g+").returncode == 1


def test_a_password_in_the_named_web_configuration_is_asked_for(serve, write, tmp_path):
    hashed = bcrypt.hashpw(b"word", bcrypt.gensalt(4)).decode()
    (tmp_path / "web.yaml").write_text(f"basic_auth_users: {{me: {hashed}}}")
    path = write(newest({"server": {"web_config_file": "web.yaml"}}))
    engine = serve("h100", env={"DCGM_EXPORTER_CONFIG_FILE": str(path)})
    with pytest.raises(urllib.error.HTTPError, match="401"):
        engine.scrape()
    with engine.get("/metrics", Authorization="Basic " + base64.b64encode(b"me:word").decode()):
        pass
    done = config("show", path, "--web-config-file=")
    assert done.returncode == 1 and "config.yaml:1: server.web_config_file, so" in done.stderr


def with_etc(folder, *command):
    """The command, with that folder as its /etc."""
    return ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
            'mount --bind "$0" /etc && exec "$@"', folder, *command]


def test_the_file_that_the_image_of_4_9_0_names_keeps_its_password(tmp_path):
    folder = tmp_path / "etc" / "dcgm-exporter"
    folder.mkdir(parents=True)
    hashed = bcrypt.hashpw(b"word", bcrypt.gensalt(4)).decode()
    (folder / "web.yaml").write_text(f"basic_auth_users: {{me: {hashed}}}")
    (folder / "config.yaml").write_text(
        json.dumps(newest({"server": {"web_config_file": "web.yaml"}})))
    with Engine(tmp_path / "engine", "--simulate", "h100",
                command=with_etc(folder.parent, BUILD / "dcgm-exporter")) as engine:
        with pytest.raises(urllib.error.HTTPError, match="401"):
            engine.scrape()

    def is_read_and_warned_of(program, *flags, **variables):
        done = subprocess.run(with_etc(folder.parent, BUILD / program, "config", "show", *flags),
                              env={**os.environ, **variables}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return "web.yaml" in done.stdout, "config.yaml is not read" in done.stderr
    assert is_read_and_warned_of("dcgm-exporter") == (True, False)
    assert is_read_and_warned_of("warpgauge") == (False, True)
    assert is_read_and_warned_of("warpgauge", "--config-file=") == (False, False)
    assert is_read_and_warned_of("dcgm-exporter", DCGM_EXPORTER_CONFIG_FILE="") == (False, False)


def test_a_commands_own_engine_leaves_the_exporters_file_alone(write):
    variables = {"DCGM_EXPORTER_CONFIG_FILE": str(write("version: 9")),
                 "WARPGAUGE_SIMULATE": "h100", "WARPGAUGE_SOCKET": "none"}
    done = subprocess.run([BUILD / "dcgmi", "discovery", "-l"], env={**os.environ, **variables},
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and "H100" in done.stdout, done.stderr


ALLOW = "kubernetes-pod-label-allowlist-regex"


@pytest.mark.parametrize("flag", ["config-file", "web-config-file", ALLOW])
def test_an_empty_flag_that_would_take_a_guard_away_stops_the_start(flag):
    variable = "DCGM_EXPORTER_" + flag.upper().replace("-", "_")
    given = ["-f", ROOT / "etc/default-counters.csv", "--kubernetes-enable-pod-labels",
             f"--{flag}="]
    done = config("show", *given, **{variable: "mine"})
    assert done.returncode == 1 and f"an empty --{flag} overrules ${variable}, so" in done.stderr
    assert config("show", *given).returncode == 0


@pytest.mark.parametrize("allow, flags, cause", [
    ([], [], "allow needs patterns"), (["app"], [f"--{ALLOW}="], "allow is overruled by an empty")])
def test_a_flag_cannot_copy_every_pod_label_past_the_files_list(write, allow, flags, cause):
    path = write(newest({"sources": {"kubernetes": {"pod_labels": {"allow": allow}}}}))
    assert config("validate", path).returncode == 0
    done = config("validate", path, "-k", "--kubernetes-enable-pod-labels", *flags)
    assert done.returncode == 1 and cause in done.stderr, done.stderr


@pytest.mark.parametrize("on, idle", [
    ({}, ["kubernetes", "container", "dra", "hpc_jobs"]),
    ({"kubernetes": True}, ["container", "hpc_jobs"]),
    ({"container": True, "hpc_jobs": "auto"}, ["kubernetes", "dra"])])
def test_a_block_whose_switch_is_off_is_named(write, on, idle):
    sources = {"kubernetes": {"pod_uid": True, "pod_resources_socket": "kubelet.sock"},
               "container": {"runtime_socket": "runtime.sock"}, "dra": {"mode": "kubernetes"},
               "hpc_jobs": {"mapping_dir": "jobs"}}
    done = config("show", write(newest({"sources": sources}, enrichment={**OFF, **on})))
    assert re.findall(r"sources\.(\w+) has no effect while enrichment\.\1", done.stderr) == idle


@pytest.mark.parametrize("attached", [False, True])
@pytest.mark.parametrize("usual, own, quick, slow", [("1h", "50ms", UTIL, MEMORY_UTIL),
                                                     ("50ms", "1h", MEMORY_UTIL, UTIL)])
def test_a_field_is_read_at_its_own_interval(serve, write, attached, usual, own, quick, slow):
    path = write(newest(fields=rows(UTIL, MEMORY_UTIL), every=usual,
                        overrides=[{"match": [UTIL], "every": own}]))
    gpus = [{"profile": "h100", "load": "idle"}]
    flags = [] if attached else ["--config-file", path]
    first = exporter = serve(gpus, *flags, fields=[TEMP] if attached else None)
    if attached:
        exporter = serve(first.world, "--config-file", path, "-r", f"unix://{first.socket}")
        assert "attached to the running engine" in exporter.log()
    before = exporter.until(lambda page: None not in (page.value(quick), page.value(slow)))
    first.world.load(0, "tensor")
    exporter.until(lambda page: page.value(quick) not in (None, before.value(quick)))
    assert exporter.scrape().value(slow) == before.value(slow)
    assert f"# HELP {UTIL} Mine.\n" in before.text


def test_counters_that_arrive_by_a_swap_of_links_are_loaded(serve, write, tmp_path):
    def publish(version, *names):
        (tmp_path / "map" / version).mkdir(parents=True)
        (tmp_path / "map" / version / "c.csv").write_text("\n".join(names))
        (tmp_path / "map" / "..new").symlink_to(version)
        (tmp_path / "map" / "..new").rename(tmp_path / "map" / "..data")

    publish("..1", POWER)
    (tmp_path / "map" / "c.csv").symlink_to("..data/c.csv")
    path = write(newest(file="map/c.csv", overrides=[every(POWER)]))
    engine = serve("h100", "--config-file", path)
    engine.until(lambda page: page.rows(POWER))
    publish("..2", POWER, TEMP)
    engine.until(lambda page: page.rows(TEMP))
    publish("..3", UTIL)
    page = engine.until(
        lambda page: page.value("warpgauge_config_last_reload_successful", None) == 0)
    assert page.rows(TEMP) and "matches none" in engine.log()


def test_a_joined_selector_serves_a_gpu_and_an_instance(serve):
    halves = [{"id": number, "profile": "3g.40gb"} for number in (1, 2)]
    gpus = [{"profile": "h100", "count": 2}, {"profile": "h100", "mig": halves}]
    page = serve(gpus, "-d", "g:1,i:14", fields=["DCGM_FI_DEV_FB_USED"]).until(
        lambda page: len(page.rows("DCGM_FI_DEV_FB_USED")) >= 2)
    assert [(labels["gpu"], "GPU_I_ID" in labels)
            for labels, _ in page.rows("DCGM_FI_DEV_FB_USED")] == [("1", False), ("2", True)]


def test_a_mig_gpu_can_be_selected_with_its_instance(serve):
    gpus = [{"profile": "h100", "mig": [{"id": 1, "profile": "3g.40gb"}]}]
    page = serve(gpus, "-d", "g+i", fields=[TEMP]).until(lambda page: len(page.rows(TEMP)) >= 2)
    assert [labels.get("GPU_I_ID") for labels, _ in page.rows(TEMP)] == [None, "1"]


def test_health_can_require_a_gpu(serve):
    with pytest.raises(urllib.error.HTTPError, match="503"):
        serve([], "--health-require-gpus").get("/health")


def test_the_probe_finds_the_address_in_the_file(serve, write):
    output = {**OUTPUTS["p"], "listen": serve("h100").address}
    path = write({"version": 2, "outputs": {"p": output}})
    assert run("probe", env={**os.environ, "DCGM_EXPORTER_CONFIG_FILE": str(path)}).returncode == 0


def test_the_read_timeout_closes_a_silent_connection_before_the_usual_limit(serve):
    port = int(serve("h100", "--web-read-timeout", "50ms").address.split(":")[1])
    with socket.create_connection(("127.0.0.1", port), timeout=9) as client:
        assert client.recv(1) == b""


def test_the_write_timeout_drops_a_client_that_does_not_read_before_the_usual_limit(serve):
    engine = serve("a100-x8", "--web-write-timeout", "50ms", "--web-read-timeout", "1h")
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", int(engine.address.split(":")[1])))
        client.sendall(b"GET / HTTP/1.1\r\n\r\nGET /metrics HTTP/1.1\r\n\r\n" * 50)
        assert wait_for(lambda: client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR),
                        9) == errno.ECONNRESET


@pytest.mark.parametrize("limit, value", [("file-bytes", 6), ("job-id-bytes", 3),
                                          ("jobs-per-file", 1)])
def test_a_job_file_over_a_given_limit_is_left_out_whole(serve, tmp_path, limit, value):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "0").write_text("123\n")
    (tmp_path / "jobs" / "1").write_text("7\n4567\n")
    engine = serve([{"profile": "h100", "count": 2}], "--hpc-job-mapping-dir", tmp_path / "jobs",
                   f"--hpc-job-mapping-max-{limit}", value, fields=[TEMP])
    page = engine.until(lambda page: len(page.rows(TEMP)) >= 2)
    assert [labels.get("hpc_job") for labels, _ in page.rows(TEMP)] == ["123", None]
    assert f"the limit is {value} " in engine.log()


@pytest.mark.parametrize("compat, limit, jobs", [("4.9.0", 1, ["77"]), ("auto", None, ["0", "77"])])
def test_a_job_of_0_is_skipped_from_4_9_0_and_repeats_count_once(serve, tmp_path, compat, limit,
                                                                 jobs):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "0").write_text("0\n77\n77\n")
    flags = ["--hpc-job-mapping-max-jobs-per-file", limit] if limit else []
    engine = serve("h100", "--hpc-job-mapping-dir", tmp_path / "jobs", "--compat", compat, *flags,
                   fields=[TEMP])
    page = engine.until(lambda page: page.rows(TEMP))
    assert [labels.get("hpc_job") for labels, _ in page.rows(TEMP)] == jobs
