package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/siphon-sf/siphon-sf/internal/pgrun/compare"
)

// sourceTypes gives each type that a plan may use its name in pg_type, and its log column as SHOW COLUMNS names it.
var sourceTypes = map[string][2]string{
	"smallint": {"int2", "FIXED"}, "integer": {"int4", "FIXED"}, "int": {"int4", "FIXED"}, "bigint": {"int8", "FIXED"},
	"numeric": {"numeric", "TEXT"}, "real": {"float4", "REAL"}, "double precision": {"float8", "REAL"},
	"boolean": {"bool", "BOOLEAN"}, "bytea": {"bytea", "BINARY"}, "date": {"date", "DATE"}, "time": {"time", "TIME"},
	"timestamp": {"timestamp", "TIMESTAMP_NTZ"}, "timestamptz": {"timestamptz", "TIMESTAMP_NTZ"},
	"text": {"text", "TEXT"}, "varchar": {"varchar", "TEXT"}, "uuid": {"uuid", "TEXT"}, "inet": {"inet", "TEXT"},
	"interval": {"interval", "TEXT"}, "daterange": {"daterange", "TEXT"}, "json": {"json", "TEXT"}, "jsonb": {"jsonb", "TEXT"},
}

var (
	declaration = regexp.MustCompile(`^(\S+) +([a-z ]+?) *(?:\((\d{1,3})(?:, *(\d{1,3}))?\))?(\[\])?$`)
	pgTypes     = pgtype.NewMap()
)

// Column is a column of a source table.
type Column struct {
	Name string
	// OID is the column's own type, and ElementOID that of its elements, if it is an array, or else the same.
	OID, ElementOID uint32
	Modifier        int32 // atttypmod
	IsArray         bool

	typeName         string // in pg_type, of the elements
	target           string
	precision, scale int
	toast            bool
	rules            *compare.Type

	mu       sync.Mutex
	expected map[question]expectation // since a row is read again at each of its changes
}

type question struct {
	text  string
	inLog bool
}

type expectation struct {
	value  compare.Value
	reason string
	ok     bool
}

func parseColumn(text string) (*Column, error) {
	name, rest, _ := strings.Cut(text, " ")
	m := declaration.FindStringSubmatch(name + " " + strings.ToLower(rest))
	if m == nil || sourceTypes[m[2]][0] == "" {
		return nil, fmt.Errorf(`%q is not a name and a type, such as "price numeric(10,2)" (in quotes, for its comma) or "tags text[]"; the types are %s`,
			text, strings.Join(slices.Sorted(maps.Keys(sourceTypes)), ", "))
	}
	c := &Column{Name: name, Modifier: -1, IsArray: m[5] != "", typeName: sourceTypes[m[2]][0], target: sourceTypes[m[2]][1], precision: 38,
		expected: map[question]expectation{}}
	element, _ := pgTypes.TypeForName(c.typeName)
	c.OID, c.ElementOID = element.OID, element.OID
	if c.typeName == "numeric" && m[3] != "" {
		c.precision, _ = strconv.Atoi(m[3])
		c.scale, _ = strconv.Atoi(m[4])
		if c.Modifier = int32(c.precision<<16|c.scale) + 4; c.precision <= 38 && c.scale <= min(c.precision, 37) {
			c.target = "FIXED"
		}
	}
	if c.IsArray {
		array, _ := pgTypes.TypeForName("_" + c.typeName)
		c.OID, c.target = array.OID, "TEXT"
	}
	c.rules = compare.NewType(c.typeName, c.IsArray, c.target, c.precision, c.scale)
	return c, nil
}

// TargetName returns the name of the log's column.
func (c *Column) TargetName() string { return strings.ToUpper(c.Name) }

// TargetType returns the declaration of the log's column.
func (c *Column) TargetType() string {
	switch c.target {
	case "FIXED":
		return fmt.Sprintf("NUMBER(%d,%d)", c.precision, c.scale)
	case "BINARY":
		return "BINARY(67108864)"
	case "TIME", "TIMESTAMP_NTZ":
		return c.target + "(6)"
	}
	return c.target
}

// Expect returns what the log, or else _CURRENT, must hold for a source's value, and the reason of its flag, if any.
func (c *Column) Expect(text *string, inLog bool) (compare.Value, string) {
	value, reason, _ := c.expect(text, inLog)
	return value, reason
}

// Read returns the value that Snowflake's text stands for.
func (c *Column) Read(text *string, inLog bool) compare.Value { return c.rules.Read(text, inLog) }

func (c *Column) expect(text *string, inLog bool) (value compare.Value, reason string, ok bool) {
	if text == nil {
		return c.rules.Expect(nil, inLog)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, found := c.expected[question{*text, inLog}]; found {
		return e.value, e.reason, e.ok
	}
	source, ok := *text, true
	if c.IsArray {
		source, ok = arrayElements(source)
	}
	if ok {
		value, reason, ok = c.rules.Expect(&source, inLog)
	}
	c.expected[question{*text, inLog}] = expectation{value, reason, ok}
	return value, reason, ok
}

// A pgtype.Map is costly to make, and cannot be shared.
var scanners = sync.Pool{New: func() any { return pgtype.NewMap() }}

// arrayElements has pgx take an array apart, into a JSON array of the elements' text.
func arrayElements(literal string) (string, bool) {
	var array pgtype.Array[pgtype.Text]
	types := scanners.Get().(*pgtype.Map)
	defer scanners.Put(types)
	if types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(literal), &array) != nil {
		return "", false
	}
	nested := make([]any, len(array.Elements))
	for i, element := range array.Elements {
		nested[i] = element
	}
	for d := len(array.Dims) - 1; d > 0; d-- {
		var outer []any
		for chunk := range slices.Chunk(nested, max(1, int(array.Dims[d].Length))) {
			outer = append(outer, chunk)
		}
		nested = outer
	}
	text, err := json.Marshal(nested)
	return string(text), err == nil
}

// sourceText checks a plan's value, and returns it as PostgreSQL would print it.
func (c *Column) sourceText(text string) (string, error) {
	if value, err := strconv.ParseBool(text); err == nil && c.target == "BOOLEAN" {
		return strconv.FormatBool(value)[:1], nil
	}
	if c.typeName == "timestamptz" && !c.IsArray && !strings.Contains(text, "+") && !strings.Contains(text, "infinity") && !strings.HasSuffix(text, "BC") {
		text += "+00"
	}
	_, reason, ok := c.expect(&text, false)
	if c.target == "FIXED" && c.typeName != "numeric" {
		_, err := strconv.ParseInt(text, 10, 8*int(c.typeName[3]-'0')) // int2, int4 or int8
		ok = err == nil
	}
	if !ok || reason == "invalid" || c.target == "BOOLEAN" || c.target == "BINARY" && !byteaText.MatchString(text) {
		return "", fmt.Errorf("%q is not how PostgreSQL prints a value for column %s (%s, in UTC)", text, c.Name, c.typeName)
	}
	return text, nil
}

var byteaText = regexp.MustCompile(`^\\x(?:[0-9a-f]{2})*$`)
