package config_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/siphon-sf/siphon-sf/consumer/config"
)

const minimal = `consumers:
  - type: snowflake
    application_identifier: sf
    queueing:
      url: nats://127.0.0.1:4222
      stream_name: siphon
    streams:
      - {identifier: a, subject: a, target: A}
    snowflake:
      account: acme
      user: loader
      private_key_path: key.p8
      warehouse: wh
      database: raw
      schema: siphon
`

// Helpers that change the minimal file. What they add starts on line 7, 9 and 16.
func inQueueing(lines ...string) string   { return after("stream_name: siphon\n", lines) }
func inStreams(lines ...string) string    { return after("target: A}\n", lines) }
func inSnowflake(lines ...string) string  { return after("schema: siphon\n", lines) }
func with(old, replacement string) string { return strings.Replace(minimal, old, replacement, 1) }

func after(anchor string, lines []string) string {
	return with(anchor, anchor+"      "+strings.Join(lines, "\n      ")+"\n")
}

func parse(text string) (*config.Config, error) {
	return config.Parse("f.yaml", []byte(text), func(name string) (string, bool) {
		value, ok := map[string]string{"EMPTY": "", "SECRET": "hunter2", "PORT": "443", "YAML": "a: [b, #${PORT}\n"}[name]
		return value, ok
	})
}

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := parse(text)
	require.NoError(t, err)
	return cfg
}

func TestDefaults(t *testing.T) {
	settings := config.Settings{
		Ingest: "auto", WriteMode: config.WriteAppend, Batch: config.Batch{MaxPackages: 1000, MaxRows: 150000, MaxBytes: 96 << 20},
		Current: "dynamic_table", TargetLag: time.Minute, RefreshWarehouse: "wh", SemiStructured: "variant",
		OnBadValue: "flag", OnBadPackage: "stop", OnSchemaDrift: "warn",
	}
	assert.Equal(t, &config.Config{Consumers: []config.Consumer{{
		Type: "snowflake", ApplicationIdentifier: "sf",
		Queueing: config.Queueing{
			Driver: "nats", URL: "nats://127.0.0.1:4222", StreamName: "siphon", AckWait: 30 * time.Second, Leases: true,
			ObjectStorage: config.ObjectStorage{Type: "nats", BucketName: "repl_events_bucket"},
			Wire:          config.Wire{BytesField: 13, TypeOIDsField: 8, Reference: "auto"},
		},
		Streams: []config.Stream{{Identifier: "a", Subject: "a", Target: "A", Source: "public.a", Settings: settings}},
		Snowflake: config.Snowflake{
			Account: "acme", User: "loader", PrivateKeyPath: "key.p8", Warehouse: "wh", Database: "raw", Schema: "siphon",
			Protocol: "https", StatementTimeout: 10 * time.Minute, SchemaTTL: 5 * time.Minute, MaxConnections: 16, MemoryLimit: 256 << 20, Settings: settings,
		},
	}}}, load(t, minimal))
}

func TestTheSampleLoadsAndItsCommentsShowTheDefaults(t *testing.T) {
	const path = "../../config.example.yaml"
	for _, name := range strings.Fields("ACCOUNT USER PRIVATE_KEY_PATH ROLE WAREHOUSE DATABASE SCHEMA") {
		t.Setenv("SIPHON_SNOWFLAKE_"+name, name)
	}
	for _, name := range strings.Fields("SNOWFLAKE_HOST SNOWFLAKE_PORT SNOWFLAKE_PROTOCOL POSTGRES_DSN") {
		t.Setenv("SIPHON_"+name, "")
	}
	t.Setenv("SIPHON_NATS_URL", "nats://127.0.0.1")
	want, err := config.Load(path)
	require.NoError(t, err)

	sample, err := os.ReadFile(path)
	require.NoError(t, err)
	sample = regexp.MustCompile(`(?m)^.*# (no|the) default.*$`).ReplaceAll(sample, nil)
	sample = regexp.MustCompile(`(?m)^( +)# ( *[a-z_]+:)`).ReplaceAll(sample, []byte("$1$2"))
	require.Contains(t, string(sample), "\n        max_rows: 150000")
	got, err := config.Parse(path, sample, os.LookupEnv)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestOtherSpellingsLoadTheSame(t *testing.T) {
	plain := inSnowflake("port: 443", "target_lag: 2m", "on_bad_value: fail", "cluster_by_key: true", "batch: {max_bytes: 1048576}")
	for _, change := range [][2]string{
		{"\n", "\r\n"}, {"\n", "\r"}, {"\n", "\t\n"}, {": ", ":\t"}, {"consumers:", "\uFEFFconsumers:"}, {"consumers:", "%YAML 1.2\n---\n# note\nconsumers:"},
		{"443", `"443"`}, {"443", "0443"}, {"443", "${PORT}"}, {"443", "!!int 443"},
		{"2m", "120s"}, {"2m", "2 minutes"}, {"2m", "'2 Minutes'"}, {"fail", "FAIL"}, {"true", "True"}, {"true", "'yes'"},
		{"1048576", "1MiB"}, {"1048576", "1024 kib"}, {"1048576", "1_048_576"}, {"type: snowflake", "type: Snowflake"},
		{"subject: a", "subject: a, source: a"}, {"user: loader", "user: >-\n        loader"}, {"user: loader", "user: loader\n      role:"},
		{"\n      url: nats://127.0.0.1:4222\n      stream_name: siphon", " {url: nats://127.0.0.1:4222, stream_name: siphon}"},
		{"port: 443", "<<: [{port: 443, user: other}, {port: 1}]"},
		{"port: 443", "port: 443\n      host: ${UNSET}\n      protocol: ${EMPTY}\n      proxy: ${UNSET}"},
	} {
		got, err := parse(strings.ReplaceAll(plain, change[0], change[1]))
		require.NoError(t, err, change)
		assert.Equal(t, load(t, plain), got, change)
	}
}

func TestUTF16LoadsTheSame(t *testing.T) {
	text := with("loader", "größe𝄞")
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		saved, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err)
		assert.Equal(t, load(t, text), load(t, saved))

		_, err = parse(saved[:len(saved)-1])
		assert.ErrorContains(t, err, "f.yaml:16: this is not UTF-8 text")
	}
}

func TestQuotesAndBlocksKeepWhatWouldLookLikeASlip(t *testing.T) {
	for written, want := range map[string]string{
		"'“a”'": "“a”", "\"a\\tb\u00a0\"": "a\tb\u00a0", "|- # c\n        a\tb\u00a0": "a\tb\u00a0", "'$SECRET'": "$SECRET", "$UNSET": "$UNSET", "a\t# b\tc": "a",
	} {
		assert.Equal(t, want, load(t, with("loader", written)).Consumers[0].Snowflake.User)
	}
}

func TestStreamsInheritKeyByKey(t *testing.T) {
	text := "x-small: &small {batch: {max_rows: 5}, keep_every_event: false}\n" +
		inStreams("- {<<: *small, identifier: b, subject: b.c, target: B}") +
		"      keep_every_event: true\n      batch: {max_packages: 7, max_rows: 9}\n"
	streams := load(t, text).Consumers[0].Streams
	assert.True(t, streams[0].KeepEveryEvent)
	assert.Equal(t, config.Batch{MaxPackages: 7, MaxRows: 9, MaxBytes: 96 << 20}, streams[0].Batch)
	assert.False(t, streams[1].KeepEveryEvent)
	assert.Equal(t, config.Batch{MaxPackages: 7, MaxRows: 5, MaxBytes: 96 << 20}, streams[1].Batch)
	assert.Equal(t, `public."b.c"`, streams[1].Source)
}

func TestAVariableIsOnlyEverText(t *testing.T) {
	q := load(t, inQueueing("username: $a$${b}-${PORT}", "password: ${YAML}")).Consumers[0].Queueing
	assert.Equal(t, "$a${b}-443", q.Username)
	assert.Equal(t, "a: [b, #${PORT}\n", q.Password)
}

func TestAVariableInBracesIsNotTakenForOneWithout(t *testing.T) {
	_, err := config.Parse("f.yaml", []byte(with("loader", "${A}")), func(string) (string, bool) { return "x", true })
	assert.NoError(t, err)
}

func TestAFileSharedWithSiphonLoads(t *testing.T) {
	cfg := load(t, "producers:\n  - password: ${UNSET}\n"+
		inQueueing("temp_stream_name: ${UNSET}", "nats_config: {replicas: 3}", "oversize_bucket_name: big")+
		"    prometheus: {port: 9090}\n  - type: clickhouse\n    application_identifier: ch\n    anything: ${UNSET}\n")
	assert.Equal(t, []string{"ch (type clickhouse)"}, cfg.Skipped)
	require.Len(t, cfg.Consumers, 1)
	assert.Equal(t, "big", cfg.Consumers[0].Queueing.ObjectStorage.BucketName)
	assert.Equal(t, 9090, cfg.Prometheus.Port)
}

func TestEachMistakeGetsOneMessageWithItsLine(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", `1: the file is empty`},
		{"# soon\n", `1: the file is empty`},
		{"prometheus: {port: 1}", `1: consumers: is required`},
		{with("user: loader", "user:"), `11: .*user: has no value`},
		{"```yaml\n" + minimal + "```\n", `1: this is a Markdown fence`},
		{with("user: loader", "user:\u00a0loader"), `11: .*no-break space`},
		{with("      user", "\u00a0     user"), `11: .*no-break space`},
		{with("loader", "loader\u00a0"), `11: .*no-break space`},
		{with("loader", "loader\u200b"), `11: .*invisible character, U\+200B`},
		{with("loader", "“loader”"), `11: .*curly quotes`},
		{with("loader", "loa\tder"), `11: .*has a tab`},
		{with("loader", "\"loa\tder\""), `11: .*has a tab`},
		{with("loader", "$SECRET"), `11: .*user: .*in braces`},
		{with("user: loader", "user:loader"), `11: .*a space after the colon`},
		{strings.ReplaceAll(minimal+"\ta: b\n", "\n", "\r"), `16: .*indented with a tab`},
		{with(": snowflake", ": ｓｎｏｗｆｌａｋｅ"), `2: .*did you mean snowflake`},
		{"hello", `1: found a single value; write a block`},
		{"consumers: []", `1: consumers: is empty`},
		{"consumers: [{type: demo}]", `1: consumers: no entry has type: snowflake`},
		{"c\x00o\x00", `1: .*save the file as UTF-8`},
		{minimal + "---\na: b\n", `17: a second YAML document`},
		{minimal + "\ta: b\n", `16: .*indented with a tab`},
		{with("target: A", "target: ${PORT}"), `8: .*variable in quotes`},
		{with("type: snowflake", "type: snowflak"), `2: .*did you mean snowflake`},
		{with("      user: loader\n", ""), `9: consumers\[0\].snowflake.user: is required`},
		{with("schema:", "shema:"), `15: key "shema" is unknown`},
		{with("user:", "usr:"), `11: key "usr" is unknown`},
		{with("raw", "${UNSET}"), `14: .*database: the environment has no \$\{UNSET\}; export it`},
		{with("loader", "${EMPTY}"), `11: .*user: \$\{EMPTY\} is empty`},
		{with("loader", "${A:-b}"), `11: .*starts no variable`},
		{with("loader", "[a]"), `11: .*found a list; write a single value`},
		{with("acme", "https://acme"), `10: .*not as a URL`},
		{with(": sf", ": s.f"), `3: .*application_identifier: cannot be`},
		{with("name: siphon", "name: a b"), `6: .*stream_name: cannot`},
		{with("subject: a", "subject: 'a.*'"), `8: .*not one table's subject`},
		{with("subject: a", "subject: siphon_sf_corrections.a"), `8: .*keeps for itself`},
		{with("subject: a", "subject: a, source: a.b.c"), `8: .*write schema.table`},
		{with("target: A", "target: a.b.c.d"), `8: .*has 4 parts`},
		{with("      database: raw\n", ""), `8: .*set snowflake.database`},
		{inStreams("- b"), `9: .*streams\[1\]: found a single value`},
		{inStreams("- {identifier: a, subject: b, target: B}"), `9: .*identifier "a" is also used on line 8`},
		{inStreams("- {identifier: b, subject: a, target: B}"), `9: .*subject "a" is also used on line 8`},
		{inStreams("- {identifier: b, subject: b, target: siphon.a}"), `9: .*target "RAW.SIPHON.A" is also used on line 8`},
		{minimal + strings.TrimPrefix(with(": sf", ": other"), "consumers:\n"), `22: .*target .* on line 8`},
		{inQueueing("epoch: -1"), `7: .*at least 0`},
		{inQueueing("epoch: 100000000000"), `7: .*at most 99999999999`},
		{inQueueing("epoch: ${UNSET}"), `7: .*has no \$\{UNSET\}`},
		{inQueueing("epoch: 1.5"), `7: .*not a whole number`},
		{inQueueing("ack_wait: 30"), `7: .*a number and a unit`},
		{inQueueing("wire: {bytes_field: 12}"), `7: .*another kind of value`},
		{inQueueing("wire: {type_oids_field: 7}"), `7: .*another field`},
		{inQueueing("wire: {reference: header}"), `7: .*header:NAME`},
		{inQueueing("username: u", "token: t"), `8: .*token: is a second way to log in, beside username`},
		{with("127.0.0.1:4222", "u:p@h\n      nkey_seed_file: f"), `6: .*nkey_seed_file: .*beside the credentials in url`},
		{inQueueing("tls_config: {client_cert_path: c.pem}"), `7: .*client_cert_path: has no client_key_path`},
		{inQueueing("tls_config: {client_key_path: c.pem}"), `7: .*client_key_path: has no client_cert_path`},
		{inQueueing("object_storage_config: {type: azure}"), `7: .*object_storage_config.type: .*write nats or file or s3 or gcs`},
		{inQueueing("object_storage_config: {type: gcs, region: eu}"), `7: .*region: means nothing to a store of type gcs`},
		{inQueueing("object_storage_config: {type: s3, bucket_name: 's3://b/p'}"), `7: .*bucket_name: .*name alone`},
		{inQueueing("object_storage_config: {type: s3, endpoint: 'minio:9000'}"), `7: .*endpoint: .*https://HOST`},
		{inQueueing("object_storage_config: {type: s3, access_key_id: k}"), `7: .*access_key_id: has no secret_access_key`},
		{inQueueing("object_storage_config: {type: file, prefix: ../x}"), `7: .*prefix: leaves the folder`},
		{inSnowflake("ocsp_fail_open: maybe"), `16: .*is not a boolean`},
		{inSnowflake("on_bad_valu: fail"), `16: key "on_bad_valu" is unknown; did you mean on_bad_value\?`},
		{inSnowflake("on_bad_value: skip"), `16: .*write flag or fail`},
		{inSnowflake("user: again"), `16: key "user" is already set on line 11`},
		{inSnowflake("time_travel_days: 91"), `16: .*at most 90`},
		{inSnowflake("plain_tags: [a.b.c.d]"), `16: .*plain_tags\[0\]: is not a name`},
		{with("subject: a", "subject: a, columns: [{name: x}, {name: X}]"), `\d+: .*list each column once`},
		{with("subject: a", "subject: a, columns: [{name: x, masking_policy: 'a..b'}]"), `\d+: .*masking_policy: is not a name`},
		{with("subject: a", "subject: a, columns: [{name: x, parsed_masking_policy: p}]"), `\d+: .*set masking_policy too`},
		{with("subject: a", "subject: a, columns: [{name: _siphon_flags, masking_policy: p}]"), `\d+: .*is a metadata column`},
		{with("subject: a", "subject: a, columns: [{name: x, tags: [t]}]"), `\d+: .*tags: found`},
		{with("subject: a", "subject: a, columns: [{name: x, tags: {t: "+strings.Repeat("é", 257)+"}}]"), `\d+: .*at most 256 characters`},
		{with("application_identifier: sf", "application_identifier: "+strings.Repeat("a", 129)), `\d+: .*use up to 128 letters`},
		{inSnowflake("target_lag: 59s"), `16: .*at least 1m`},
		{inSnowflake("target_lag: 60.5s"), `16: .*whole seconds`},
		{inSnowflake("batch: {max_bytes: 99999999999GB}"), `16: .*not a size`},
		{inSnowflake("cluster_by_key: maybe"), `16: .*true or false`},
		{inSnowflake("protocol: http"), `16: .*loopback`},
		{inSnowflake("protocol: http", "host: 127.0.0.1.example.com"), `16: .*loopback`},
		{inSnowflake("host: localhost:80"), `16: .*the name alone`},
		{inSnowflake("<<: text"), `\d+: << merges blocks`},
	} {
		_, err := parse(c.text)
		if assert.Error(t, err, c.want) {
			assert.Regexp(t, `^f.yaml:`+c.want+`[^\n]*$`, err.Error())
		}
	}
}

func TestEveryProblemIsListedInOrder(t *testing.T) {
	_, err := parse(inQueueing("epoch: x", "urll: y") + "      port: 70000\n      user: z\n")
	require.Error(t, err)
	assert.Regexp(t, `^f.yaml has 4 problems:\nf.yaml:7: .*\nf.yaml:8: .*\nf.yaml:18: .*\nf.yaml:19: .*$`, err.Error())
}

func TestNoErrorQuotesASecret(t *testing.T) {
	texts := []string{
		with("127.0.0.1:4222", "u:hunter2@bad host"), inSnowflake("port: ${SECRET}"), inSnowflake("password: hunter2"),
		inSnowflake("host: u:hunter2@h"), minimal + "    postgres: postgres://u:hunter2@h\n",
		minimal + "    postgres: {dsn: a,hunter2}\n",
	}
	for _, password := range []string{"*hunter2", "&hunter2", "!hunter2", "|hunter2", ">hunter2", "@hunter2", `"hunter2`, "[hunter2", "${hunter2", "hunter2: x"} {
		texts = append(texts, inQueueing("username: u", "password: "+password))
	}
	for _, text := range texts {
		_, err := parse(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{minimal, "a: &a [*a]", "&a : *a", "? [a]\n: b", "consumers: [~, [], {<<: ~}]", "!!str", "a: !!map"} {
		f.Add(seed)
	}
	for cut := range len(minimal) {
		f.Add(minimal[:cut])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cfg, err := parse(text); err != nil {
			assert.Regexp(t, `f\.yaml:[1-9]\d*: `, err.Error())
		} else {
			assert.NotEmpty(t, cfg.Consumers[0].Streams)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		_, err := parse(minimal)
		require.NoError(b, err)
	}
}
