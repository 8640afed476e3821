package openapi

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
)

// ReadEnums makes an enum of each string type that has constants in a source file. Reflection cannot see those.
func (d *Document) ReadEnums(path string) error {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			kind, named := spec.Type.(*ast.Ident)
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && named && literal.Kind == token.STRING {
				value, _ := strconv.Unquote(literal.Value) // it has been parsed
				d.enums[file.Name.Name+"."+kind.Name] = append(d.enums[file.Name.Name+"."+kind.Name], value)
			}
		}
	}
	return nil
}
