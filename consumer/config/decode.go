package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var plainKey = madeOf(`\pL\d_ .-`, 64)

// field is a struct field that a key sets.
type field struct {
	key string
	reflect.StructField
}

func (f field) required() bool { return f.Tag.Get("need") == "required" }

// fieldsOf lists a block's keys. Lists come last, because their items inherit from the rest.
func fieldsOf(t reflect.Type) []field {
	var fields, lists []field
	for _, f := range reflect.VisibleFields(t) {
		switch key := f.Tag.Get("yaml"); {
		case key == "-" || f.Anonymous:
		case f.Type.Kind() == reflect.Slice:
			lists = append(lists, field{key, f})
		default:
			fields = append(fields, field{key, f})
		}
	}
	return append(fields, lists...)
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// decodeStruct sets the fields that n has keys for. The others keep the default or inherited value in v.
func (l *loader) decodeStruct(n *node, v reflect.Value, path string) {
	if n.shape != nothing && !l.hasShape(n, mapping, path) {
		return
	}
	fields := fieldsOf(v.Type())
	for _, e := range n.entries {
		l.lines[join(path, e.key)] = e.line
		if !slices.ContainsFunc(fields, func(f field) bool { return f.key == e.key }) && !siphonKey(v.Type(), e) {
			l.rejectUnknown(n, e, fields, path)
		}
	}
	for _, f := range fields {
		value, at, target := n.get(f.key), join(path, f.key), v.FieldByIndex(f.Index)
		if value.shape == nothing {
			if f.required() && n.index(f.key) >= 0 {
				l.reject(at, "has no value; give it one")
			} else if f.required() {
				l.reject(at, "is required; add it, as config.example.yaml shows")
			}
			continue
		}
		switch target.Kind() {
		case reflect.Struct:
			l.decodeStruct(value, target, at)
		case reflect.Slice:
			l.decodeList(value, v, f, at)
		case reflect.Map:
			l.decodeMap(value, target, f, at)
		case reflect.Pointer:
			target.Set(reflect.New(f.Type.Elem())) // never through the inherited pointer, which other streams share
			l.decodeScalar(value, target.Elem(), f, at)
		default:
			l.decodeScalar(value, target, f, at)
		}
	}
}

func (l *loader) decodeList(n *node, parent reflect.Value, f field, path string) {
	if !l.hasShape(n, sequence, path) {
		return
	}
	if len(n.items) == 0 && f.required() {
		l.reject(path, "is empty; list at least one")
	}
	switch f.Type.Elem() {
	case reflect.TypeFor[Consumer]():
		l.decodeConsumers(n, parent.Addr().Interface().(*Config), path)
	case reflect.TypeFor[Stream]():
		l.decodeStreams(n, parent.Addr().Interface().(*Consumer), path)
	default:
		list := reflect.MakeSlice(f.Type, len(n.items), len(n.items))
		for i, item := range n.items {
			if at := l.enterItem(path, i, item); f.Type.Elem().Kind() == reflect.Struct {
				l.decodeStruct(item, list.Index(i), at)
			} else {
				l.decodeScalar(item, list.Index(i), f, at)
			}
		}
		parent.FieldByIndex(f.Index).Set(list)
	}
}

func (l *loader) decodeMap(n *node, target reflect.Value, f field, path string) {
	if !l.hasShape(n, mapping, path) {
		return
	}
	target.Set(reflect.MakeMap(f.Type))
	for _, e := range n.entries {
		at, value := join(path, e.key), reflect.New(f.Type.Elem()).Elem()
		l.lines[at] = e.line
		l.decodeScalar(e.value, value, f, at)
		target.SetMapIndex(reflect.ValueOf(e.key), value)
	}
}

func (l *loader) hasShape(n *node, want shape, path string) bool {
	if n.shape != want {
		l.reject(path, "found %s; write %s, as config.example.yaml shows", n.shape, want)
	}
	return n.shape == want
}

func (l *loader) rejectUnknown(block *node, e entry, fields []field, path string) {
	distance := func(f field) int { return levenshtein.ComputeDistance(strings.ToLower(e.key), f.key) }
	nearest := slices.MinFunc(fields, func(a, b field) int { return distance(a) - distance(b) })
	remedy := fmt.Sprintf("did you mean %s?", nearest.key)
	if distance(nearest) > len(nearest.key)/2 {
		remedy = fmt.Sprintf("check its indentation or remove it (the nearest key here is %s)", nearest.key)
	} else if block.index(nearest.key) < 0 {
		l.failed[join(path, nearest.key)] = true // that it is missing is the same mistake
	}
	l.rejectLine(e.line, fmt.Sprintf("%s is unknown; %s", describeKey(e.key, e.value), remedy))
}

// describeKey names a key unless it may be part of a secret: in {password: a,b}, YAML reads b as a key with no value.
func describeKey(key string, value *node) string {
	if value.shape == nothing || !plainKey(key) {
		return "a key on this line"
	}
	return fmt.Sprintf("key %q", key)
}
