package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
)

// Values is a source row in PostgreSQL's text. A column that is absent is NULL.
type Values map[*Column]*string

// Operation is what an event does.
type Operation string

// The operations.
const (
	Snapshot Operation = "snapshot"
	Insert   Operation = "insert"
	Update   Operation = "update"
	Delete   Operation = "delete"
)

// Event is a change as the producer sends it.
type Event struct {
	Operation Operation
	Key       string
	// Values is the whole row after the change, or only the key for a delete.
	Values Values
	// Unchanged lists the columns that are sent as markers.
	Unchanged []*Column

	columns  []*Column // the table's, at the time
	replayed bool
}

// KeyOf identifies a row, whichever side it is read from.
func (t *Table) KeyOf(value func(*Column) fmt.Stringer) string {
	key := make([]byte, 0, 64)
	for _, c := range t.Key {
		key = append(strconv.AppendQuote(key, value(c).String()), ',')
	}
	return string(key[:len(key)-1])
}

func (t *Table) keyOf(row Values) string {
	return t.KeyOf(func(c *Column) fmt.Stringer {
		value, _ := c.Expect(row[c], true)
		return value
	})
}

// Describe names a row's key for a person.
func (t *Table) Describe(value func(*Column) *string) string {
	parts := make([]string, len(t.Key))
	for i, c := range t.Key {
		parts[i] = c.Name + "=" + Show(value(c))
	}
	return strings.Join(parts, " ")
}

// Show writes a value for a person, cut to fit a line.
func Show(text *string) string { return show(text, 40) }

// ShowWhole is Show for a value that may differ from another only far in.
func ShowWhole(text *string) string { return show(text, 2000) }

func show(text *string, runesMax int) string {
	switch {
	case text == nil:
		return "NULL"
	case *text != "" && len(*text) < 40 && strings.Trim(*text, "-.0123456789") == "":
		return *text
	case len([]rune(*text)) > runesMax:
		return fmt.Sprintf("%.*q...", runesMax-3, *text)
	}
	return fmt.Sprintf("%q", *text)
}

func (t *Table) column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

// read turns a plan's row into values that have the whole key.
func (t *Table) read(row plan.Row) (Values, error) {
	values := Values{}
	names := slices.AppendSeq(make([]string, 0, 16), maps.Keys(row))
	slices.Sort(names)
	for _, name := range names {
		c := t.column(name)
		if c == nil {
			return nil, fmt.Errorf("table %s has no column %q", t.Name, name)
		}
		if values[c] = nil; row[name] != nil {
			text, err := c.sourceText(string(*row[name]))
			if err != nil {
				return nil, err
			}
			values[c] = &text
		}
	}
	for _, c := range t.Key {
		if values[c] == nil {
			return nil, fmt.Errorf("key column %s has no value", c.Name)
		}
	}
	return values, nil
}

// change applies an event to the source as PostgreSQL would, and returns what the producer sends for it.
func (t *Table) change(e plan.Event) ([]Event, error) {
	switch {
	case e.Insert != nil && e.Update == nil && e.Delete == nil && e.Was == nil:
		return t.insert(Insert, e.Insert)
	case e.Update != nil && e.Insert == nil && e.Delete == nil:
		return t.update(e)
	case e.Delete != nil && e.Insert == nil && e.Update == nil && e.Was == nil:
		old, err := t.find(e.Delete)
		if err != nil {
			return nil, err
		}
		return []Event{t.remove(old)}, nil
	}
	return nil, errors.New("an event has exactly one of insert, update and delete, and only an update has was")
}

func (t *Table) insert(operation Operation, row plan.Row) ([]Event, error) {
	values, err := t.read(row)
	if err == nil {
		err = t.checkFree(values)
	}
	if err != nil {
		return nil, err
	}
	return []Event{t.put(operation, values, nil)}, nil
}

func (t *Table) update(e plan.Event) ([]Event, error) {
	changes, err := t.read(e.Update)
	if err != nil {
		return nil, err
	}
	was := e.Was
	if was == nil {
		was = e.Update
	}
	old, err := t.find(was)
	if err != nil {
		return nil, err
	}
	values := maps.Clone(old)
	maps.Copy(values, changes)
	var unchanged []*Column
	for _, c := range t.Columns {
		if _, isSet := changes[c]; c.toast && !isSet && old[c] != nil {
			unchanged = append(unchanged, c)
		}
	}
	if t.keyOf(values) == t.keyOf(old) {
		return []Event{t.put(Update, values, unchanged)}, nil
	}
	if err := t.checkFree(values); err != nil {
		return nil, err
	}
	return []Event{t.remove(old), t.put(Insert, values, unchanged)}, nil
}

func (t *Table) find(row plan.Row) (Values, error) {
	key, err := t.read(row)
	if err != nil {
		return nil, err
	}
	if old, ok := t.Source[t.keyOf(key)]; ok {
		return old, nil
	}
	return nil, fmt.Errorf("table %s has no row %s at this point; insert it first", t.Name, t.Describe(key.Get))
}

func (t *Table) checkFree(values Values) error {
	if _, taken := t.Source[t.keyOf(values)]; taken {
		return fmt.Errorf("table %s already has a row %s at this point", t.Name, t.Describe(values.Get))
	}
	return nil
}

func (t *Table) put(operation Operation, values Values, unchanged []*Column) Event {
	key := t.keyOf(values)
	t.Source[key] = values
	return Event{Operation: operation, Key: key, Values: values, Unchanged: unchanged, columns: t.Columns}
}

func (t *Table) remove(old Values) Event {
	e := Event{Operation: Delete, Key: t.keyOf(old), Values: Values{}, columns: t.Columns}
	for _, c := range t.Key {
		e.Values[c] = old[c]
	}
	delete(t.Source, e.Key)
	return e
}

// Get returns a column's value.
func (v Values) Get(c *Column) *string { return v[c] }
