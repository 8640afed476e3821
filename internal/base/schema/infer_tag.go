package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// tagKeywords says which type of value each keyword bounds. An enum is for any.
var tagKeywords = map[string]string{
	"enum":    "",
	"minimum": "number", "maximum": "number", "exclusiveMinimum": "number", "exclusiveMaximum": "number", "multipleOf": "number",
	"minLength": "string", "maxLength": "string", "pattern": "string", "format": "string",
	"minItems": "array", "maxItems": "array", "uniqueItems": "array",
}

// A format is not among these, as it guards nothing and is a likely word in a description.
const bounds = `(enum|(exclusiveM|m)(in|ax)imum|multipleOf|(min|max)(Length|Items)|pattern|uniqueItems)\s*=`

var (
	setting = regexp.MustCompile(`^\s*([^\s=;]*)=([^;]*);?`)
	// These find a bound in a place where it would count for nothing.
	inValue       = regexp.MustCompile(`[,\s]` + bounds)
	inDescription = regexp.MustCompile(`(^|;)\s*` + bounds)
)

// readTag takes settings such as "minimum=1;", and then a description.
func (s *shape) readTag(tag string) error {
	for match := setting.FindStringSubmatch(tag); match != nil; match = setting.FindStringSubmatch(tag) {
		if inValue.MatchString(match[2]) {
			return errors.New("put a semicolon after each setting")
		} else if err := s.bound(match[1], strings.TrimSpace(match[2])); err != nil {
			return err
		}
		tag = strings.TrimSpace(tag[len(match[0]):])
	}
	if inDescription.MatchString(tag) {
		return errors.New(`write settings first and without spaces around "=", as in "minimum=1; the description"`)
	} else if tag != "" {
		s.with("description", tag)
	}
	return nil
}

// bound leaves a shape only the types that the keyword bounds. Otherwise a
// decimal could pass its maximum by coming as a string.
func (s *shape) bound(keyword, text string) error {
	bounded, known := tagKeywords[keyword]
	switch {
	case !known:
		return fmt.Errorf("%q is not one of %s", keyword, strings.Join(slices.Sorted(maps.Keys(tagKeywords)), ", "))
	case s.items != nil && bounded != "array":
		s.narrow("array")
		return s.items.bound(keyword, text)
	case keyword == "enum":
		return s.enumerate(strings.Split(text, "|"))
	case bounded == "number" && !s.allows("number"):
		bounded = "integer"
	}
	if !s.allows(bounded) {
		return fmt.Errorf("%s cannot bound a value of the type %s", keyword, strings.Join(s.types, " or "))
	}
	s.narrow(bounded)
	value := json.RawMessage(text)
	if keyword == "pattern" || keyword == "format" {
		value, _ = json.Marshal(text) // a string always encodes
	}
	if Lint(fmt.Appendf(nil, `{%q:%s}`, keyword, value)) != nil || !json.Valid(value) {
		return fmt.Errorf("%q is no value for %s", text, keyword)
	}
	s.with(keyword, value)
	return nil
}

func (s *shape) enumerate(choices []string) error {
	delete(s.keywords, "enum")
	schema, err := json.Marshal(s)
	if err != nil {
		return err
	}
	var values []any
	for _, choice := range choices {
		value := json.RawMessage(strings.TrimSpace(choice))
		if s.allows("string") && (len(s.types) == 1 || Check(schema, value) != nil) {
			value, _ = json.Marshal(string(value)) // a string always encodes
		}
		if strings.TrimSpace(choice) == "" || Check(schema, value) != nil {
			return fmt.Errorf(`the field cannot hold %q; choices are written as in "enum=pay|hold"`, choice)
		}
		values = append(values, value)
	}
	if slices.Contains(s.types, "null") {
		values = append(values, nil)
	}
	s.with("enum", values)
	return nil
}
