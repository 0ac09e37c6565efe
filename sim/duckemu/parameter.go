package duckemu

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the default time zone must load on any machine
	"unicode/utf8"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

const (
	// At this many bound cells the driver stages them instead of sending them inline.
	stageBindThreshold = 65_280
	queryTagLengthMax  = 2000
)

// parameter is a session parameter's default, and a test of its values.
type parameter struct {
	initial string
	accepts func(string) bool
}

// choice is a parameter with a few values, of which the first is the default.
func choice(values ...string) parameter {
	return parameter{values[0], func(v string) bool { return slices.Contains(values, strings.ToUpper(v)) }}
}

func seconds(initial string) parameter {
	return parameter{initial, func(v string) bool {
		_, err := strconv.ParseUint(v, 10, 31)
		return err == nil
	}}
}

func freeText(initial string) parameter { return parameter{initial, func(string) bool { return true }} }

// A parameter that lists one value is accepted only where it asks for what the emulator does anyway.
var knownParameters = map[string]parameter{
	"TIMEZONE":                       freeText("America/Los_Angeles"),
	"QUERY_TAG":                      {"", func(v string) bool { return utf8.RuneCountInString(v) <= queryTagLengthMax }},
	"AUTOCOMMIT":                     choice("TRUE", "FALSE"),
	"TRANSACTION_ABORT_ON_ERROR":     choice("FALSE"),
	"ABORT_DETACHED_QUERY":           choice("FALSE"),
	"OPT_OUT_ERROR_LOGGING":          choice("FALSE", "TRUE"),
	"QUOTED_IDENTIFIERS_IGNORE_CASE": choice("FALSE", "TRUE"),
	"USE_CACHED_RESULT":              choice("TRUE", "FALSE"),
	"STATEMENT_TIMEOUT_IN_SECONDS":   seconds("0"),
	"LOCK_TIMEOUT":                   seconds("43200"),

	"ERROR_ON_NONDETERMINISTIC_MERGE":  choice("TRUE"),
	"ERROR_ON_NONDETERMINISTIC_UPDATE": choice("FALSE"),
	"TIMESTAMP_TYPE_MAPPING":           choice("TIMESTAMP_NTZ"),
	"DEFAULT_NULL_ORDERING":            choice("LAST"),

	"BINARY_INPUT_FORMAT":         choice("HEX", "BASE64", "UTF8", "UTF-8"),
	"BINARY_OUTPUT_FORMAT":        choice("HEX", "BASE64"),
	"DATE_INPUT_FORMAT":           freeText("AUTO"),
	"TIME_INPUT_FORMAT":           freeText("AUTO"),
	"TIMESTAMP_INPUT_FORMAT":      freeText("AUTO"),
	"DATE_OUTPUT_FORMAT":          freeText("YYYY-MM-DD"),
	"TIME_OUTPUT_FORMAT":          freeText("HH24:MI:SS"),
	"TIMESTAMP_OUTPUT_FORMAT":     freeText("YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM"),
	"TIMESTAMP_NTZ_OUTPUT_FORMAT": freeText("YYYY-MM-DD HH24:MI:SS.FF3"),

	"CLIENT_SESSION_KEEP_ALIVE":                     choice("FALSE", "TRUE"),
	"CLIENT_SESSION_KEEP_ALIVE_HEARTBEAT_FREQUENCY": seconds("3600"),
	"CLIENT_VALIDATE_DEFAULT_PARAMETERS":            choice("TRUE", "FALSE"),
	"CLIENT_TELEMETRY_ENABLED":                      choice("FALSE"),
	"GO_QUERY_RESULT_FORMAT":                        choice("JSON"),
}

func defaultParameters() map[string]string {
	values := map[string]string{}
	for name, p := range knownParameters {
		values[name] = p.initial
	}
	return values
}

// parameters are a session's parameters at one moment. They are never changed in place.
type parameters struct {
	value.Settings
	values  map[string]string
	timeout time.Duration
}

func (p *parameters) on(name string) bool { return strings.EqualFold(p.values[name], "TRUE") }

func (p *parameters) with(changes map[string]string) (*parameters, error) {
	v := map[string]string{}
	maps.Copy(v, p.values)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		known, found := knownParameters[name]
		if !found {
			return nil, refusal.BadParameter.Compile("invalid parameter '%s'", name)
		}
		if v[name] = changes[name]; !known.accepts(v[name]) {
			return nil, refusal.BadOption.Compile("invalid value [%s] for parameter '%s'", v[name], name)
		}
	}
	zone, err := value.LoadZone(v["TIMEZONE"])
	if err != nil {
		return nil, err
	}
	timeout, err := time.ParseDuration(v["STATEMENT_TIMEOUT_IN_SECONDS"] + "s")
	return &parameters{values: v, timeout: timeout, Settings: value.Settings{
		Zone: zone, BinaryInput: v["BINARY_INPUT_FORMAT"], BinaryOutput: v["BINARY_OUTPUT_FORMAT"],
		DateInput: v["DATE_INPUT_FORMAT"], TimeInput: v["TIME_INPUT_FORMAT"], TimestampInput: v["TIMESTAMP_INPUT_FORMAT"],
		DateOutput: v["DATE_OUTPUT_FORMAT"], TimeOutput: v["TIME_OUTPUT_FORMAT"], ZonedOutput: v["TIMESTAMP_OUTPUT_FORMAT"],
		NTZOutput: cmp.Or(v["TIMESTAMP_NTZ_OUTPUT_FORMAT"], v["TIMESTAMP_OUTPUT_FORMAT"]),
	}}, err
}

// advertised lists the parameters that the driver acts on.
func (p *parameters) advertised() []wireParameter {
	return []wireParameter{
		{"CLIENT_STAGE_ARRAY_BINDING_THRESHOLD", stageBindThreshold},
		{"CLIENT_SESSION_KEEP_ALIVE", p.on("CLIENT_SESSION_KEEP_ALIVE")},
		{"CLIENT_TELEMETRY_ENABLED", false},
		{"TIMEZONE", p.values["TIMEZONE"]},
	}
}

type wireParameter struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
}
