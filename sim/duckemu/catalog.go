package duckemu

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/translate"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

// catalog is the only record of names and types. DuckDB knows tables and columns by number.
type catalog struct {
	database, warehouse       string
	databaseACL, warehouseACL acl
	accountName               string
	accountACL                acl
	users                     map[string]*user
	roles                     map[string]*role
	root                      *role // passes every check
	schemas                   map[namespace]*schema
	refreshes                 []refreshRun // oldest first
	stagesMade                int
}

// namespace names a schema. A session's may lack either part.
type namespace struct{ database, schema string }

type schema struct {
	namespace
	acl
	future    map[syntax.Kind]*acl // the grants that new objects get
	created   time.Time
	transient bool
	objects   map[string]*object
	policies  map[string]*policy
	tags      map[string]*tag
	stages    map[stageName]*stage
}

// object is a table, a view or a dynamic table.
type object struct {
	namespace
	acl
	name      string
	kind      syntax.Kind
	created   time.Time
	transient bool
	text      string
	clusterBy string
	options   syntax.Options
	columns   []*column
	key       []*column
	storage   *storage // nil for a view
	lockedBy  *session
	stage     *stage            // nil until it is used
	loaded    map[string]string // the checksum of each file that COPY has loaded, by its key
	tags      map[*tag]string   // which its columns inherit
	rejected  []rejection       // its error table
	temporary bool
	held      []unconverted

	// For views and dynamic tables:
	query     *syntax.Query
	declared  []syntax.ColumnDef // the column list of the CREATE, if it had one
	refreshed time.Time
	suspended time.Time
}

type column struct {
	syntax.ColumnDef
	slot int // its place in a stored row
	protection
}

func newCatalog(o Options, now time.Time) *catalog {
	c := &catalog{database: o.Database, warehouse: o.Warehouse, schemas: map[namespace]*schema{}}
	c.addAccount(o, now)
	c.accountName, c.accountACL.owner = o.Account, c.databaseACL.owner
	for _, name := range []string{"PUBLIC", o.Schema} {
		c.addSchema(namespace{o.Database, name}, c.roles[o.Role], now)
	}
	return c
}

func (c *catalog) addSchema(name namespace, owner *role, now time.Time) *schema {
	c.schemas[name] = &schema{
		namespace: name, created: now, objects: map[string]*object{}, policies: map[string]*policy{}, tags: map[string]*tag{},
		stages: map[stageName]*stage{}, acl: acl{owner: owner}, future: map[syntax.Kind]*acl{},
	}
	return c.schemas[name]
}

func noObject(kind string, name any) error {
	return refusal.NoObject.Compile("%s '%s' does not exist or not authorized.", kind, name)
}

// qualify completes the name of a schema, which may be empty, from the current namespace.
func (c *catalog) qualify(current namespace, name syntax.Name) (namespace, error) {
	switch len(name) {
	case 0:
	case 1:
		current.schema = name[0]
	case 2:
		current = namespace{name[0], name[1]}
	default:
		return current, badScope()
	}
	switch {
	case current.database == "":
		return current, refusal.NoDatabase.New("Cannot perform the operation. This session does not have a current database. Call 'USE DATABASE', or use a qualified name.")
	case current.schema == "":
		return current, refusal.NoSchema.New("Cannot perform the operation. This session does not have a current schema. Call 'USE SCHEMA', or use a qualified name.")
	case current.database != c.database:
		return current, noObject("Database", current.database)
	}
	return current, nil
}

func (c *catalog) sortedSchemas() []*schema {
	return slices.SortedFunc(maps.Values(c.schemas), func(a, b *schema) int { return cmp.Compare(a.schema, b.schema) })
}

func objectsIn(schemas ...*schema) (objects []*object) {
	for _, s := range schemas {
		for _, name := range slices.Sorted(maps.Keys(s.objects)) {
			objects = append(objects, s.objects[name])
		}
	}
	return objects
}

func (o *object) fullName() syntax.Name { return syntax.Name{o.database, o.schema, o.name} }

func (o *object) mustBe(kind syntax.Kind) error {
	if o.kind != kind {
		return refusal.WrongKind.Compile("Object found is of type '%s', not specified type '%s'.", o.kind, kind)
	}
	return nil
}

func (o *object) column(name string) (*column, error) {
	if i := slices.IndexFunc(o.columns, func(c *column) bool { return c.Name == name }); i >= 0 {
		return o.columns[i], nil
	}
	return nil, refusal.BadIdentifier.Compile("invalid identifier '%s'", name)
}

// addColumn adds a column to an object that is being built.
func (o *object) addColumn(def syntax.ColumnDef) error {
	if _, err := o.column(def.Name); err == nil {
		return duplicateColumn(def.Name)
	}
	o.columns = append(o.columns, &column{ColumnDef: def, slot: len(o.columns)})
	return nil
}

func duplicateColumn(name string) error {
	return refusal.DuplicateColumn.Compile("duplicate column name '%s'", name)
}

func (o *object) types() []value.Type {
	types := make([]value.Type, len(o.columns))
	for i, c := range o.columns {
		types[i] = c.Type
	}
	return types
}

// relation describes a stored object for the translator.
func (o *object) relation() translate.Relation {
	r := translate.Relation{SQL: o.storage.name, Stored: true, Name: o.fullName(), Masks: o.masks()}
	var slots []int
	for _, c := range o.columns {
		r.Columns = append(r.Columns, translate.Column{Name: c.Name, Type: c.Type, Field: translate.Field(c.slot)})
		slots = append(slots, c.slot)
	}
	r.Direct, r.WithIDs = o.storage.scan(slots...), o.storage.scan(append(slots, idSlot)...)
	return r
}
