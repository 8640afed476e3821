package openapi

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strconv"
	"strings"
)

// ReadSource takes from a file what reflection cannot see: the constants that make a string type an enum, and the comments on types and fields.
func (d *Document) ReadSource(path string) error {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution|parser.ParseComments)
	if err != nil {
		return err
	}
	for _, declaration := range file.Decls {
		group, ok := declaration.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range group.Specs {
			switch spec := spec.(type) {
			case *ast.ValueSpec:
				d.readConstant(file.Name.Name, spec)
			case *ast.TypeSpec:
				d.readType(file.Name.Name+"."+spec.Name.Name, group.Doc, spec.Type)
			}
		}
	}
	return nil
}

func (d *Document) readConstant(pkg string, spec *ast.ValueSpec) {
	if len(spec.Values) != 1 || spec.Type == nil {
		return
	}
	if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
		kind := types.ExprString(spec.Type)
		if !strings.Contains(kind, ".") {
			kind = pkg + "." + kind
		}
		value, _ := strconv.Unquote(literal.Value) // it has been parsed
		d.enums[kind] = append(d.enums[kind], value)
	}
}

// readType passes over the comments on a type that is not exported, which are not written for users.
func (d *Document) readType(name string, comment *ast.CommentGroup, declared ast.Expr) {
	if _, own, _ := strings.Cut(name, "."); !token.IsExported(own) {
		return
	}
	d.comments[name] = plain(comment)
	if object, ok := declared.(*ast.StructType); ok {
		for _, field := range object.Fields.List {
			if len(field.Names) == 1 {
				d.comments[name+"."+field.Names[0].Name] = plain(field.Doc)
			}
		}
	}
}

var docLink = regexp.MustCompile(`\[\*?(?:agents\.)?([A-Z][\w.]*)\]`)

func plain(comment *ast.CommentGroup) string {
	return docLink.ReplaceAllString(strings.Join(strings.Fields(comment.Text()), " "), "$1")
}
