package main

import (
	"fmt"
	"go/types"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

// A listing has one line for each fact that a user's program can depend on. A
// compatible change therefore only adds lines.
type listing struct {
	module string
	lines  map[string]bool
	// declared holds the types that are listed, or are being listed.
	declared map[string]bool
}

func list(module string, packages []*types.Package) []string {
	l := &listing{module: module, lines: map[string]bool{}, declared: map[string]bool{}}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				l.object(object)
			}
		}
	}
	return slices.Sorted(maps.Keys(l.lines))
}

func (l *listing) add(words ...string) {
	l.lines[strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")] = true
}

func (l *listing) object(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		l.add(l.name(object), "const", l.spell(object.Type()), "=", object.Val().ExactString())
	case *types.Var:
		l.add(l.name(object), "var", l.spell(object.Type()))
	case *types.Func:
		l.add(l.name(object), l.spell(object.Type()))
	case *types.TypeName:
		if named, ok := object.Type().(*types.Named); ok {
			l.declare(named)
		} else {
			l.add(l.name(object), "type =", l.spell(object.Type()))
		}
	}
}

func (l *listing) declare(named *types.Named) {
	name := l.name(named.Obj())
	if l.declared[name] {
		return
	}
	l.declared[name] = true
	head := "type" + l.typeParameters(named.TypeParams())
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		if types.Comparable(named) {
			l.add(name, "is comparable")
		}
		l.add(name, head, "struct")
		l.fields(name, underlying)
	case *types.Interface:
		// Users can implement an open interface, so one line has all of its methods.
		if !slices.ContainsFunc(slices.Collect(underlying.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			l.add(name, head, l.spell(underlying))
			return
		}
		l.add(name, head, "sealed interface")
		l.variants(named, underlying)
	default:
		l.add(name, head, l.spell(underlying))
	}
	l.methods(name, named)
}

// fields keeps the tags, which are stored formats, and includes what a hidden embedded struct promotes.
func (l *listing) fields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		field, kind := s.Field(i), "field"
		if field.Embedded() {
			kind = "embedded field"
		}
		if field.Exported() {
			l.add(owner+"."+field.Name(), kind, l.spell(field.Type()), s.Tag(i))
			continue
		}
		embedded := field.Type()
		if pointer, ok := embedded.(*types.Pointer); ok {
			embedded = pointer.Elem()
		}
		if inner, ok := embedded.Underlying().(*types.Struct); ok && field.Embedded() && inner != s {
			l.fields(owner, inner)
		}
	}
}

// methods gives a value's method both lines, so that moving one there from the pointer only adds a line.
func (l *listing) methods(owner string, named *types.Named) {
	for kind, t := range map[string]types.Type{"method": named, "method of pointer": types.NewPointer(named)} {
		for selection := range types.NewMethodSet(t).Methods() {
			if method := selection.Obj(); method.Exported() {
				l.add(owner+"."+method.Name(), kind, l.spell(method.Type()))
			}
		}
	}
}

// variants lists the types of a package that belong to its sealed interface, which users name in a switch.
func (l *listing) variants(sealed *types.Named, methods *types.Interface) {
	scope := sealed.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		if object, ok := scope.Lookup(name).(*types.TypeName); ok && object.Exported() && object != sealed.Obj() {
			for _, t := range []types.Type{object.Type(), types.NewPointer(object.Type())} {
				if types.Implements(t, methods) {
					l.add(l.name(sealed.Obj()), "can hold", l.spell(t))
				}
			}
		}
	}
}

func (l *listing) owns(object types.Object) bool {
	return object.Pkg() != nil && strings.HasPrefix(object.Pkg().Path()+"/", l.module+"/")
}

// name leaves out the module's path but for its last word.
func (l *listing) name(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	pkg := object.Pkg().Path()
	if pkg == l.module {
		pkg = path.Base(pkg)
	}
	return strings.TrimPrefix(pkg, l.module+"/") + "." + object.Name()
}

// spell writes a type without the names of parameters, which may change. It
// also lists each of the module's types that it meets, since a user can reach an internal one that way.
func (l *listing) spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Alias:
		// Another module may move what its alias stands for.
		if t.Obj().Pkg() != nil && !l.owns(t.Obj()) {
			return l.name(t.Obj()) + bracketed(each(t.TypeArgs().Types(), l.spell))
		}
		return l.spell(t.Rhs())
	case *types.Named:
		if l.owns(t.Obj()) {
			l.declare(t.Origin())
		}
		return l.name(t.Obj()) + bracketed(each(t.TypeArgs().Types(), l.spell))
	case *types.TypeParam:
		return fmt.Sprintf("T%d", t.Index()+1)
	case *types.Pointer:
		return "*" + l.spell(t.Elem())
	case *types.Slice:
		return "[]" + l.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), l.spell(t.Elem()))
	case *types.Map:
		return "map[" + l.spell(t.Key()) + "]" + l.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + l.spell(t.Elem())
	case *types.Signature:
		return l.signature(t)
	case *types.Interface:
		if t.Empty() {
			return "any"
		} else if t.IsMethodSet() {
			return "interface{" + strings.Join(each(t.Methods(), func(m *types.Func) string { return m.Name() + " " + l.spell(m.Type()) }), "; ") + "}"
		}
	}
	return t.String()
}

func (l *listing) signature(s *types.Signature) string {
	spell := func(v *types.Var) string { return l.spell(v.Type()) }
	parameters, results := each(s.Params().Variables(), spell), each(s.Results().Variables(), spell)
	if last := len(parameters) - 1; s.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := "func" + l.typeParameters(s.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (l *listing) typeParameters(list *types.TypeParamList) string {
	return bracketed(each(list.TypeParams(), func(p *types.TypeParam) string { return l.spell(p) + " " + l.spell(p.Constraint()) }))
}

func bracketed(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func each[T any](values iter.Seq[T], spell func(T) string) (words []string) {
	for value := range values {
		words = append(words, spell(value))
	}
	return words
}
