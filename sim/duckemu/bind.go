package duckemu

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/function"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

type wireBind struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

// bind is what one placeholder stands for.
type bind struct {
	kind  value.Kind
	cells []*string
	array bool
}

type binds []bind

func (b binds) hasArray() bool { return slices.ContainsFunc(b, func(b bind) bool { return b.array }) }

func readBinds(sent map[string]wireBind) (binds, error) {
	all := make(binds, len(sent))
	for i := range all {
		wire, found := sent[strconv.Itoa(i+1)]
		if !found {
			return nil, refusal.BindNotSet.Compile("Bind variable :%d not set.", i+1)
		}
		cells, array := wire.Value.([]any)
		if !array {
			cells = []any{wire.Value}
		}
		all[i] = bind{kind: value.Kind(wire.Type), cells: make([]*string, len(cells)), array: array}
		for j, cell := range cells {
			if text, ok := cell.(string); ok {
				all[i].cells[j] = &text
			} else if cell != nil {
				return nil, unsupported("a bound value that is not text")
			}
		}
	}
	return all, nil
}

// arg decodes element i.
func (b bind) arg(i int, settings *value.Settings) (arg function.Arg, err error) {
	arg.Const = true
	if b.cells[i] == nil {
		return arg, nil
	}
	cell := *b.cells[i]
	switch arg.Type = value.Of(b.kind); b.kind {
	case value.Text:
		arg.Value = cell
	case value.Number:
		arg.Value, arg.Type, err = value.ParseLiteral(cell)
	case value.Float, value.Boolean:
		arg.Value, err = settings.Parse(cell, arg.Type)
	case value.Binary:
		arg.Value, err = value.DecodeBinary(cell, "HEX")
	case value.Date, value.Time, value.TimestampNTZ, value.TimestampLTZ:
		n, ok := new(big.Int).SetString(cell, 10)
		if !ok {
			return arg, refusal.BadTimestamp.New("Invalid bind value (%s) for type (%s)", cell, b.kind)
		}
		if b.kind == value.Date {
			n.Mul(n, value.Pow10(6)) // a date alone is sent in milliseconds
		}
		arg.Value = value.FromTime(settings.ToTime(n, value.Of(value.TimestampNTZ)), arg.Type)
	default:
		err = unsupported("a bind of type " + string(b.kind))
	}
	return arg, err
}

// scalars decodes the binds for an expression's use. An array is left unset, which is how Snowflake refuses it.
func (b binds) scalars(settings *value.Settings) (args []function.Arg, err error) {
	args = make([]function.Arg, len(b))
	for i, one := range b {
		if one.array {
			continue
		}
		if args[i], err = one.arg(0, settings); err != nil {
			return nil, err
		}
	}
	return args, nil
}
