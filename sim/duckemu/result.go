package duckemu

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/translate"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

// statementType tells the driver whether a result is a count of rows.
type statementType int

const (
	typeSelect  statementType = 0x1000
	typeInsert  statementType = 0x3100
	typeUpdate  statementType = 0x3200
	typeDelete  statementType = 0x3300
	typeMerge   statementType = 0x3400
	typeCopy    statementType = 0x3600
	typeSession statementType = 0x4000
	typeShow    statementType = 0x4400
	typeDDL     statementType = 0x6000
	typeList    statementType = 0x4701
	typePut     statementType = 0x7102
	typeRemove  statementType = 0x7103
)

type result struct {
	kind     statementType
	columns  []translate.Column
	rows     [][]any
	transfer fields // what the driver needs to carry out a PUT
}

const executed = "Statement executed successfully."

func status(kind statementType, format string, args ...any) *result {
	return &result{kind: kind, columns: columnsOf("status"), rows: [][]any{{fmt.Sprintf(format, args...)}}}
}

func counted(kind statementType, verb string, n int) *result {
	return &result{kind: kind, columns: columnsOf("#number of rows " + verb), rows: [][]any{{value.Int(n)}}}
}

// columnsOf declares a listing's columns from a comma-separated list.
// They are text, unless marked # for a number, ? for a boolean or @ for a timestamp.
func columnsOf(list string) (columns []translate.Column) {
	for name := range strings.SplitSeq(list, ",") {
		name, kind := strings.TrimSpace(name), value.Text
		switch name[0] {
		case '#':
			name, kind = name[1:], value.Number
		case '?':
			name, kind = name[1:], value.Boolean
		case '@':
			name, kind = name[1:], value.TimestampLTZ
		}
		columns = append(columns, translate.Column{Name: name, Type: value.Of(kind)})
	}
	return columns
}

func (r *result) cells(write func(any, value.Type) string) [][]*string {
	rows := make([][]*string, len(r.rows))
	for i, row := range r.rows {
		rows[i] = make([]*string, len(row))
		for j, v := range row {
			if v != nil {
				rows[i][j] = new(write(v, r.columns[j].Type))
			}
		}
	}
	return rows
}

type wireColumn struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	Nullable   bool   `json:"nullable"`
	Precision  int    `json:"precision"`
	Scale      int    `json:"scale"`
	Length     int    `json:"length"`
	ByteLength int    `json:"byteLength"`
}

// wire returns the result in Snowflake's JSON format.
func (r *result) wire(queryID string, p *parameters) fields {
	types := make([]wireColumn, len(r.columns))
	for i, column := range r.columns {
		t := concrete(column.Type)
		types[i] = wireColumn{column.Name, strings.ToLower(string(t.Kind)), true, t.Precision, t.Scale, t.Length, t.ByteLength()}
	}
	data := fields{
		"queryId": queryID, "statementTypeId": r.kind, "queryResultFormat": "json", "parameters": p.advertised(),
		"rowtype": types, "rowset": r.cells(p.wireCell), "total": len(r.rows), "returned": len(r.rows),
	}
	maps.Copy(data, r.transfer)
	return data
}

// concrete gives a column of bare NULLs a type.
func concrete(t value.Type) value.Type {
	if t.Kind == value.Null {
		return value.Of(value.Text)
	}
	return t
}

func (p *parameters) wireCell(v any, t value.Type) string {
	switch {
	case v == true:
		return "1"
	case v == false:
		return "0"
	case t.IsJSON():
		var indented bytes.Buffer
		if json.Indent(&indented, []byte(v.(string)), "", "  ") == nil {
			return indented.String()
		}
	case t.Kind == value.Date:
		return fmt.Sprint(p.ToTime(v, t).Unix() / (24 * 60 * 60))
	case t.HasClock():
		// The driver adds the fraction to the seconds, whatever their sign.
		at := p.ToTime(v, t)
		cell := fmt.Sprintf("%d.%09d", at.Unix(), at.Nanosecond())
		if _, offset := at.Zone(); t.Kind == value.TimestampTZ {
			cell += fmt.Sprintf(" %d", offset/60+value.OffsetBiasMinutes)
		}
		return cell
	}
	return p.Display(v, t)
}
