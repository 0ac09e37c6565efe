package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/direct"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/function"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

const listLengthMax = 200_000

func checkListLength(n int) {
	if n > listLengthMax {
		refusal.Raise(refusal.TooManyValues.Compile("maximum number of expressions in a list exceeded, expected at most 200,000, got %d", n))
	}
}

func (t *Translator) expr(e syntax.Expr, s *scope) term {
	switch e := e.(type) {
	case *syntax.Literal:
		return constant(e.Value, e.Type)
	case *syntax.Bind:
		if e.Index < 0 || e.Index >= len(t.Binds) || !t.Binds[e.Index].Const {
			refusal.Raise(refusal.BindNotSet.Compile("Bind variable ? not set."))
		}
		return term{Arg: t.Binds[e.Index]}
	case *syntax.ColumnRef:
		return s.resolve(e)
	case *syntax.Cast:
		of := t.expr(e.Of, s)
		if e.Try {
			return t.invoke("TRY_CAST", refusal.Must(function.Cast(t.Env, of.Type, e.To, true)), of)
		}
		return t.coerce(of, e.To)
	case *syntax.Case:
		return t.choose(t.exprs(e.When, s), append(t.exprs(e.Then, s), t.expr(e.Else, s)))
	case *syntax.In:
		return t.in(e, s)
	case *syntax.Subquery:
		r := t.subquery(e.Query, s)
		if e.Exists {
			return computed("(EXISTS ("+r.SQL+"))", boolean)
		}
		sameWidth(1, len(r.Columns))
		return computed("("+r.SQL+")", r.Columns[0].Type)
	case *syntax.Call:
		return t.apply(e, s)
	}
	refusal.Raise(refusal.ArgumentTypes.Compile("Invalid argument type ROW: a tuple can only be used with IN"))
	return term{}
}

func (t *Translator) exprs(list []syntax.Expr, s *scope) []term {
	terms := make([]term, len(list))
	for i, e := range list {
		terms[i] = t.expr(e, s)
	}
	return terms
}

func (t *Translator) subquery(q *syntax.Query, s *scope) Relation {
	t.NotIncremental = "a subquery outside FROM"
	return t.query(q, s)
}

func (t *Translator) apply(c *syntax.Call, s *scope) term {
	args := t.exprs(c.Args, s)
	if e, found := t.aggregate(c, args, s); found {
		return e
	}
	if c.Star || c.Distinct || c.IgnoreNulls || c.Over != nil || c.Within != nil {
		refusal.Raise(refusal.UnknownFunction.Compile("Unknown aggregate or window function %s", c.Name))
	}
	if e, found := t.operator(c.Name, args); found {
		return e
	}
	if e, found := t.conditional(c.Name, args); found {
		return e
	}
	e := t.call(c.Name, args...)
	if len(args) == 0 && c.Name != "ARRAY_CONSTRUCT" {
		t.NotIncremental = c.Name
	}
	if t.inValues && e.Type.IsJSON() {
		refusal.Raise(refusal.BadValuesClause.Compile("Invalid expression [%s(...)] in VALUES clause", c.Name))
	}
	return e
}

func (t *Translator) operator(name string, args []term) (term, bool) {
	switch name {
	case "AND", "OR":
		t.convertAll(args, boolean)
		combine := direct.And
		if name == "OR" {
			combine = direct.Or
		}
		return computed("("+joinWith(args, " "+name+" ")+")", boolean).with(combine(directs(args)...)), true
	case "NOT":
		of := t.coerce(args[0], boolean)
		return computed(fmt.Sprintf("(NOT %s)", of), boolean).with(direct.Not(of.direct())), true
	case "IS NULL":
		return computed(fmt.Sprintf("(%s IS NULL)", args[0]), boolean).with(direct.IsNull(args[0].direct())), true
	case "=", "<>", "!=", "<", "<=", ">", ">=":
		t.align(name, args)
	case "EQUAL_NULL":
		function.Arity(name, len(args), 2, 2)
		t.align(name, args)
		name = "IS NOT DISTINCT FROM"
	case "LIKE", "ILIKE":
		if t.convertAll(args, text); len(args) == 3 {
			return computed(fmt.Sprintf("(%s %s %s ESCAPE %s)", args[0], name, args[1], args[2]), boolean), true
		}
	default:
		return term{}, false
	}
	return computed(fmt.Sprintf("(%s %s %s)", args[0], name, args[1]), boolean).with(direct.Compare(name, args[0].direct(), args[1].direct())), true
}

// conditional translates the functions that must not compute the branch they do not take.
func (t *Translator) conditional(name string, args []term) (term, bool) {
	switch name {
	case "IFF":
		function.Arity(name, len(args), 3, 3)
		return t.choose(args[:1], args[1:]), true
	case "NVL2":
		function.Arity(name, len(args), 3, 3)
		return t.choose([]term{computed(fmt.Sprintf("(%s IS NOT NULL)", args[0]), boolean)}, args[1:]), true
	case "NULLIF":
		function.Arity(name, len(args), 2, 2)
		equal, _ := t.operator("=", slices.Clone(args))
		return t.choose([]term{equal}, []term{constant(nil, args[0].Type), args[0]}), true
	case "NVL", "IFNULL":
		function.Arity(name, len(args), 2, 2)
		fallthrough
	case "COALESCE":
		function.Arity(name, len(args), 2, len(args))
		common := t.unify(name, args)
		return computed("COALESCE("+join(args)+")", common).with(direct.Coalesce(directs(args)...)), true
	case "GREATEST", "LEAST":
		function.Arity(name, len(args), 1, len(args))
		common := t.unify(name, args)
		sql := "(CASE"
		for _, arg := range args { // DuckDB would skip a NULL
			sql += fmt.Sprintf(" WHEN %s IS NULL THEN NULL", arg)
		}
		return computed(fmt.Sprintf("%s ELSE %s(%s) END)", sql, name, join(args)), common), true
	}
	return term{}, false
}

// choose builds a CASE. The last result is its ELSE.
func (t *Translator) choose(conditions, results []term) term {
	common := t.unify("IFF", results)
	t.convertAll(conditions, boolean)
	return firstTrue(conditions, results, common)
}

func firstTrue(conditions, results []term, common value.Type) term {
	var b strings.Builder
	for i, condition := range conditions {
		fmt.Fprintf(&b, " WHEN %s THEN %s", condition, results[i])
	}
	return computed(fmt.Sprintf("(CASE%s ELSE %s END)", &b, results[len(conditions)]), common).with(direct.Case(directs(conditions), directs(results)))
}

func (t *Translator) row(e syntax.Expr, s *scope) []term {
	if tuple, ok := e.(*syntax.Tuple); ok {
		return t.exprs(tuple.Items, s)
	}
	return []term{t.expr(e, s)}
}

func (t *Translator) in(e *syntax.In, s *scope) term {
	checkListLength(len(e.List))
	rows := [][]term{t.row(e.Left, s)}
	for _, item := range e.List {
		rows = append(rows, t.row(item, s))
	}
	var from string
	if e.Query != nil {
		var fields []term
		from, fields = t.embed(t.subquery(e.Query, s), 0)
		rows = append(rows, fields)
	}
	unifyColumns(rows, func(column []term) { t.align("IN", column) })
	var candidates string
	var inGo *direct.Expr
	switch {
	case e.Query != nil:
		candidates = "SELECT " + join(rows[1]) + " FROM " + from
	case len(rows[0]) == 1:
		list := slices.Concat(rows[1:]...)
		candidates, inGo = join(list), direct.In(rows[0][0].direct(), directs(list))
	default:
		candidates = "SELECT * FROM (VALUES " + tuples(rows[1:]) + ")"
	}
	return computed(fmt.Sprintf("((%s) IN (%s))", join(rows[0]), candidates), boolean).with(inGo)
}
