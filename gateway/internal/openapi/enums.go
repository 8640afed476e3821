package openapi

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strconv"
	"strings"
)

// ReadEnums makes an enum of each string type that has constants in a source file. Reflection cannot see those.
func (d *Document) ReadEnums(path string) error {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && spec.Type != nil && literal.Kind == token.STRING {
				kind := types.ExprString(spec.Type)
				if !strings.Contains(kind, ".") {
					kind = file.Name.Name + "." + kind
				}
				value, _ := strconv.Unquote(literal.Value) // it has been parsed
				d.enums[kind] = append(d.enums[kind], value)
			}
		}
	}
	return nil
}
