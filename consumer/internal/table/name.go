package table

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// The metadata columns of a log.
const (
	ReplicatedAtColumn = "_SIPHON_REPLICATED_AT"
	DeletedColumn      = "_SIPHON_DELETED"
	VersionColumn      = "_SIPHON_VERSION"
	FlagsColumn        = "_SIPHON_FLAGS"
)

const (
	currentSuffix = "_CURRENT"
	nameRunesMax  = 255 // Snowflake's limit
)

// IsMetadata reports whether a column's name is reserved, in any case.
func IsMetadata(column string) bool {
	switch Upper(column) {
	case ReplicatedAtColumn, DeletedColumn, VersionColumn, FlagsColumn:
		return true
	}
	return false
}

// Upper returns the Snowflake name for a source name.
func Upper(name string) string { return strings.ToUpper(name) }

// Quote returns name as an SQL identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var inLiteral = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// Literal returns text as a Snowflake string literal, in which a backslash is an escape.
func Literal(text string) string { return "'" + inLiteral.Replace(text) + "'" }

// Name is a table's full name, as Snowflake stores it.
type Name struct {
	Database, Schema, Table string
}

// ParseName reads TABLE, SCHEMA.TABLE or DB.SCHEMA.TABLE. Every part is
// upper-cased; double quotes let one hold a dot.
func ParseName(target, database, schema string) (Name, error) {
	parts, err := SplitName(target)
	if err != nil {
		return Name{}, err
	}
	if len(parts) > 3 {
		return Name{}, fmt.Errorf("%q has %d parts; write TABLE, SCHEMA.TABLE or DB.SCHEMA.TABLE", target, len(parts))
	}
	parts = append([]string{database, schema}[:3-len(parts)], parts...)
	for i, part := range parts {
		if part == "" {
			return Name{}, fmt.Errorf("%q names no %s; write it in full, or set snowflake.%[2]s", target, []string{"database", "schema"}[i])
		}
		parts[i] = Upper(part)
	}
	if utf8.RuneCountInString(parts[2]+currentSuffix) > nameRunesMax {
		return Name{}, fmt.Errorf("%q is too long: with %s it exceeds %d characters", target, currentSuffix, nameRunesMax)
	}
	return Name{parts[0], parts[1], parts[2]}, nil
}

// SplitName cuts a dotted name into its parts, keeping their case. Double quotes protect a dot.
func SplitName(dotted string) ([]string, error) {
	var (
		parts  []string
		part   []byte
		quoted bool
	)
	for i := 0; i <= len(dotted); i++ {
		switch {
		case i == len(dotted) || dotted[i] == '.' && !quoted:
			if len(part) == 0 || quoted {
				return nil, fmt.Errorf("%q has an empty part or an unclosed quote", dotted)
			}
			parts, part = append(parts, string(part)), nil
		case quoted && strings.HasPrefix(dotted[i:], `""`):
			part = append(part, '"')
			i++
		case dotted[i] == '"':
			quoted = !quoted
		default:
			part = append(part, dotted[i])
		}
	}
	return parts, nil
}

// Current returns the name of the current state over this log.
func (n Name) Current() Name { return Name{n.Database, n.Schema, n.Table + currentSuffix} }

// SQL returns the name quoted for a statement.
func (n Name) SQL() string { return Quote(n.Database) + "." + Quote(n.Schema) + "." + Quote(n.Table) }

// String returns the name for a person to read.
func (n Name) String() string { return n.Database + "." + n.Schema + "." + n.Table }
