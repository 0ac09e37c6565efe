// Package translate turns a Snowflake query into DuckDB SQL.
//
// It resolves every name and type itself, so no name of the user's reaches DuckDB, and text reaches it only as an
// encoded literal. DuckDB joins, groups, sorts and compares values of one type; conversions and scalar functions
// call back into Go, but for a few that checksums need to be fast. Values have the forms that package value gives them.
// Beside the SQL it builds the same query for package direct, as far as that covers it.
package translate

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/direct"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/function"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

// RowID is the column of a stored table that identifies a row.
const RowID = "id"

// Column is a column of a relation. Field is its name in DuckDB.
type Column struct {
	Name  string
	Type  value.Type
	Field string
}

// Field returns the DuckDB name of a relation's column i.
func Field(i int) string { return "c" + strconv.Itoa(i) }

// Relation is a stored table or a translated query.
type Relation struct {
	// SQL is a query, or the name of a table if Stored.
	SQL     string
	Stored  bool
	Columns []Column
	// Direct computes the rows without DuckDB, or is nil. WithIDs gives those of a stored table, each followed by its id.
	Direct, WithIDs direct.Rows
	// Ordered is set if the order of the rows is promised.
	Ordered bool
	// Name is what may qualify the columns.
	Name syntax.Name
	// Masks holds the masking policies of columns, by position.
	Masks map[int]Mask
}

// Mask is a masking policy: Body is read in place of a column, which it calls Parameter.
type Mask struct {
	Parameter string
	Type      value.Type
	Body      syntax.Expr
}

// Program is what the queries of one statement share, views included.
type Program struct {
	// Calls are the functions that the SQL calls, as go_<storage type>(index, arguments...).
	Calls []function.Plan
	// Returns holds the storage types that those calls return.
	Returns map[string]bool
	// NotIncremental names a construct that an incremental refresh cannot follow, if there is one.
	NotIncremental string

	indexes map[string]int
	aliases int
}

// Translator translates the queries of one statement or view.
type Translator struct {
	*Program
	Env   *function.Env
	Binds []function.Arg
	// Open finds a table or view.
	Open func(syntax.Name) (Relation, error)
	// OpenErrors finds the error table of a table.
	OpenErrors func(syntax.Name) (Relation, error)
	// Call runs a table function.
	Call func(name syntax.Name, argNames []string, args []function.Arg) (Relation, error)

	inValues bool
}

// Query translates a query.
func (t *Translator) Query(q *syntax.Query) (r Relation, err error) {
	defer refusal.Catch(&err)
	return t.query(q, nil), nil
}

// Storage returns the DuckDB type that holds a Snowflake type.
func Storage(t value.Type) string {
	switch {
	case t.Kind == value.Number, t.IsTemporal():
		return "HUGEINT"
	case t.Kind == value.Float:
		return "DOUBLE"
	case t.Kind == value.Boolean:
		return "BOOLEAN"
	case t.Kind == value.Binary:
		return "BLOB"
	}
	return "VARCHAR"
}

// Literal writes a value for DuckDB.
func Literal(v any, t value.Type) string {
	switch v := v.(type) {
	case *big.Int:
		return "'" + v.String() + "'::HUGEINT"
	case float64:
		return "'" + strings.TrimPrefix(strconv.FormatFloat(v, 'g', -1, 64), "+") + "'::DOUBLE"
	case bool:
		return strconv.FormatBool(v) + "::BOOLEAN"
	case []byte:
		return fmt.Sprintf("from_hex('%x')", v)
	case string:
		if strings.ContainsFunc(v, func(r rune) bool { return r < ' ' || r > '~' || r == '\'' }) {
			return fmt.Sprintf("decode(from_hex('%x'))", v)
		}
		return "'" + v + "'::VARCHAR"
	}
	return "NULL::" + Storage(t)
}

// Rows returns a relation that holds the given rows.
func Rows(columns []Column, rows [][]any) Relation {
	terms := make([][]term, len(rows))
	for i, row := range rows {
		for j, v := range row {
			terms[i] = append(terms[i], constant(v, columns[j].Type))
		}
	}
	return valuesRelation(columns, terms)
}

func valuesRelation(columns []Column, rows [][]term) Relation {
	exprs := make([][]*direct.Expr, len(rows))
	for i, row := range rows {
		exprs[i] = directs(row)
	}
	r := Relation{Direct: direct.Values(exprs)}
	var fields []string
	var nulls []term
	for i, c := range columns {
		r.Columns = append(r.Columns, Column{c.Name, c.Type, Field(i)})
		fields, nulls = append(fields, Field(i)), append(nulls, constant(nil, c.Type))
	}
	filter := ""
	if len(rows) == 0 {
		rows, filter = [][]term{nulls}, " WHERE false"
	}
	r.SQL = fmt.Sprintf("SELECT * FROM (VALUES %s) v(%s)%s", tuples(rows), strings.Join(fields, ", "), filter)
	return r
}

func tuples(rows [][]term) string {
	written := make([]string, len(rows))
	for i, row := range rows {
		written[i] = "(" + join(row) + ")"
	}
	return strings.Join(written, ", ")
}

// Insertion is the rows of an INSERT's VALUES. If all are constant, DuckDB is not needed and Rows holds them.
type Insertion struct {
	Relation
	Rows [][]any
}

// Values translates the VALUES of an INSERT.
func (t *Translator) Values(rows [][]syntax.Expr) (in Insertion, err error) {
	defer refusal.Catch(&err)
	columns, terms := t.values(rows, nil)
	for _, row := range terms {
		values := make([]any, len(row))
		for i, cell := range row {
			if !cell.Const {
				return Insertion{Relation: valuesRelation(columns, terms)}, nil
			}
			values[i] = cell.Value
		}
		in.Rows = append(in.Rows, values)
	}
	in.Columns = columns
	return in, nil
}

// Constant computes an expression that reads no column, such as a DEFAULT.
func (t *Translator) Constant(e syntax.Expr) (arg function.Arg, err error) {
	defer refusal.Catch(&err)
	if arg = t.expr(e, &scope{}).Arg; !arg.Const {
		return arg, refusal.Unsupported.Compile("Unsupported feature 'an expression that is not a valid constant here'.")
	}
	return arg, nil
}

// Matches translates an UPDATE or DELETE into a query for the rows that it touches.
// The first column is the target's row id; the others are the given expressions.
func (t *Translator) Matches(m *syntax.Modify, exprs []syntax.Expr) (r Relation, err error) {
	defer refusal.Catch(&err)
	s, target := &scope{}, aliased(t.source(m.From[0], nil), m.From[0])
	from := " FROM " + t.attach(target, s)
	outputs := []output{{term: computed(s.ties[0], integer).with(direct.Column(s.width))}}
	s.width++
	// Several sources are joined by the condition; one such join is covered in Go.
	join := direct.Join{Left: target.WithIDs, LeftWidth: s.width}
	if len(m.From) > 1 {
		others, rows := t.from(m.From[1:], s)
		from += " CROSS JOIN" + strings.TrimPrefix(others, " FROM")
		if len(m.From) == 2 {
			join.Right, join.RightWidth = rows, s.width-join.LeftWidth
		}
	}
	for _, e := range exprs {
		outputs = append(outputs, output{term: t.expr(e, s)})
	}
	where := t.filter(" WHERE ", m.Where, s)
	r = project("SELECT ", outputs)
	r.SQL += from + where.sql
	if join.On = where.inGo; direct.ArePlain(directOutputs(outputs)...) {
		r.Direct = direct.Select{From: join.Rows(), Outputs: directOutputs(outputs)}.Rows()
	}
	return r, nil
}
