package duckemu

import (
	"slices"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
)

func (x *execution) buildTable(o *object, s *syntax.CreateTable) (err error) {
	for _, def := range s.Columns {
		if _, err := x.defaultOf(def); err != nil {
			return err
		}
		if err := o.addColumn(def); err != nil {
			return err
		}
		if err := x.protect(o.columns[len(o.columns)-1], def.Protection); err != nil {
			return err
		}
	}
	if o.key, err = o.namedColumns(s.Key); err != nil {
		return err
	}
	for _, c := range o.key {
		c.NotNull = true // all that a primary key enforces
	}
	if err := x.checkClustering(o, s.ClusterBy); err != nil {
		return err
	}
	o.storage = x.store.create(o.types())
	return nil
}

func columnExists(name string) error {
	return refusal.ColumnExists.Compile("column '%s' already exists", name)
}

func (x *execution) addColumns(o *object, defs []syntax.ColumnDef) error {
	// The table gets the new columns only when all have been accepted.
	grown := &object{columns: slices.Clone(o.columns)}
	for _, def := range defs {
		if _, err := grown.column(def.Name); err == nil && def.IfNotExists {
			continue
		} else if err == nil {
			return columnExists(def.Name)
		}
		fill, err := x.defaultOf(def)
		if err != nil {
			return err
		}
		if def.NotNull && fill == nil && o.storage.rows > 0 {
			return refusal.NullInNotNull.Compile("Non-nullable column '%s' cannot be added to non-empty table '%s' unless it has a non-null default value.", def.Name, o.name)
		}
		added := &column{ColumnDef: def}
		if err := x.protect(added, def.Protection); err != nil {
			return err
		}
		if added.slot, err = x.store.addSlot(o.storage, def.Type, fill); err != nil {
			return err
		}
		grown.columns = append(grown.columns, added)
	}
	o.columns = grown.columns
	return nil
}

func (o *object) dropColumns(s *syntax.DropColumns) error {
	kept, key := slices.Clone(o.columns), o.key
	for _, name := range s.Columns {
		dropped, err := o.column(name)
		if err != nil && !s.IgnoreMissing {
			return err
		}
		if kept = slices.DeleteFunc(kept, func(c *column) bool { return c == dropped }); slices.Contains(key, dropped) {
			key = nil
		}
	}
	if len(kept) == 0 {
		return unsupported("dropping every column of a table")
	}
	o.columns, o.key = kept, key
	return nil
}

func (o *object) renameColumn(from, to string) error {
	c, err := o.column(from)
	if err != nil {
		return err
	}
	if _, err := o.column(to); err == nil {
		return columnExists(to)
	}
	c.Name = to
	return nil
}
