package agentfile

import (
	"slices"

	"github.com/goccy/go-yaml/ast"
)

// An extent is the size of a value, as if all that its aliases repeat were written out.
type extent struct{ entries, bytes, depth int }

type anchor struct {
	// node is nil until the anchor's value has ended.
	node ast.Node
	extent
}

// An expansion puts each anchor's value in the place of its aliases. The value
// is shared and never copied, so a file is refused before its size costs anything.
type expansion struct {
	*decoder
	anchors map[string]*anchor
	total   extent
	aliased bool
	err     error
}

func (d *decoder) expand(root ast.Node) (ast.Node, error) {
	e := &expansion{decoder: d, anchors: map[string]*anchor{}}
	root, _ = e.node(root, 0)
	return root, e.err
}

func (e *expansion) refuse(at ast.Node, format string, args ...any) {
	if e.err == nil {
		e.err = e.errorAt(lineOf(at), format, args...)
	}
}

// node returns a node without anchors, aliases and merge keys, and its depth.
func (e *expansion) node(node ast.Node, level int) (_ ast.Node, depth int) {
	if e.err != nil {
		return node, 0
	}
	inner := func(part ast.Node) ast.Node {
		part, partDepth := e.node(part, level+1)
		depth = max(depth, partDepth+1)
		return part
	}
	switch n := node.(type) {
	case *ast.AnchorNode:
		a, before := &anchor{}, e.total
		e.anchors[n.Name.GetToken().Value] = a
		a.node, a.depth = e.node(n.Value, level)
		a.entries, a.bytes = e.total.entries-before.entries, e.total.bytes-before.bytes
		return a.node, a.depth
	case *ast.AliasNode:
		return e.alias(n, level)
	case *ast.SequenceNode:
		e.count(n, extent{entries: len(n.Values), depth: level + 1})
		for i, item := range n.Values {
			n.Values[i] = inner(item)
		}
	case *ast.MappingNode:
		e.count(n, extent{entries: len(n.Values), depth: level + 1})
		for _, pair := range n.Values {
			if key, ok := inner(pair.Key).(ast.MapKeyNode); ok {
				pair.Key = key
			} else {
				e.refuse(pair.Key, "a key must be a single value")
			}
			pair.Value = inner(pair.Value)
		}
		if e.err == nil {
			e.merge(n)
		}
	default:
		text, _ := scalar(node)
		e.count(n, extent{bytes: len(text)})
	}
	return node, depth
}

func (e *expansion) alias(n *ast.AliasNode, level int) (_ ast.Node, depth int) {
	switch a := e.anchors[n.Value.GetToken().Value]; {
	case a == nil:
		e.refuse(n, "no anchor before this alias has its name; put a value that starts with * in quotes")
	case a.node == nil:
		e.refuse(n, "this alias is inside the value that it names")
	default:
		e.aliased = true
		e.count(n, extent{entries: a.entries, bytes: a.bytes, depth: level + a.depth})
		return a.node, a.depth
	}
	return n, 0
}

func (e *expansion) count(at ast.Node, more extent) {
	e.total = extent{e.total.entries + more.entries, e.total.bytes + more.bytes, max(e.total.depth, more.depth)}
	const over = "with its aliases written out, the file is over the limit of "
	switch {
	case !e.aliased:
	case e.total.entries > maxEntries:
		e.refuse(at, over+"%d keys and list items", maxEntries)
	case e.total.bytes > maxSize:
		e.refuse(at, over+"%d MiB", maxSize>>20)
	case e.total.depth > maxDepth:
		e.refuse(at, over+"%d levels", maxDepth)
	}
}

// merge replaces each "<<" by the pairs that it brings. A mapping's own keys win, and then the earlier ones.
func (e *expansion) merge(mapping *ast.MappingNode) {
	taken := map[string]bool{}
	for _, pair := range mapping.Values {
		key, _ := scalar(pair.Key)
		taken[key] = true
	}
	var pairs []*ast.MappingValueNode
	for _, pair := range mapping.Values {
		if pair.Key.Type() != ast.MergeKeyType {
			pairs = append(pairs, pair)
			continue
		}
		for _, source := range e.list(value{node: pair.Value}) {
			from, ok := source.node.(*ast.MappingNode)
			if !ok {
				e.refuse(pair.Key, `<< takes "key: value" pairs, as in "<<: *defaults", or a list of such`)
				return
			}
			// A key that the source has twice stays twice, to be reported.
			brought := slices.DeleteFunc(slices.Clone(from.Values), func(p *ast.MappingValueNode) bool {
				key, _ := scalar(p.Key)
				return taken[key]
			})
			for _, p := range brought {
				key, _ := scalar(p.Key)
				pairs, taken[key] = append(pairs, p), true
			}
		}
	}
	mapping.Values = pairs
}
