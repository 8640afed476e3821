package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

type sessionInputs map[string]json.RawMessage

// addInputFlags has two flags so that nothing is guessed: 007 and true may well be text.
func addInputFlags(cmd *cobra.Command) sessionInputs {
	inputs := sessionInputs{}
	cmd.Flags().Var(inputFlag{inputs: inputs}, "input", "a new session's input for its tools and hooks, as `name=text`; can be repeated")
	cmd.Flags().Var(inputFlag{inputs: inputs, isJSON: true}, "input-json", "the same with a value of any type, as `name=JSON`")
	return inputs
}

type inputFlag struct {
	inputs sessionInputs
	isJSON bool
}

func (f inputFlag) Type() string   { return "string" }
func (f inputFlag) String() string { return "" }

func (f inputFlag) Set(pair string) error {
	name, text, paired := strings.Cut(pair, "=")
	switch {
	case !paired || name == "" || name != strings.TrimSpace(name):
		return errors.New("it must be a name and a value, such as customer=4711")
	case !utf8.ValidString(pair):
		return errors.New("it is not UTF-8 text")
	case f.inputs[name] != nil:
		return fmt.Errorf("the input %q is given twice", name)
	case text == "":
		// As with nonBlank, that is most often an unset shell variable.
		return fmt.Errorf("its value is empty; for empty text, write --input-json %s", quote(name+`=""`))
	case !f.isJSON:
		f.inputs[name], _ = json.Marshal(text) // a string always encodes
	case json.Valid([]byte(text)):
		f.inputs[name] = json.RawMessage(text)
	default:
		return errors.New("its value is not JSON; --input takes plain text")
	}
	return nil
}
