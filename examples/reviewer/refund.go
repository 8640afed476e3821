package reviewer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/perdure-run/agents"
)

const refundID = "client.refund"

type refundArguments struct {
	Account string `json:"account" jsonschema:"the account to pay"`
	Amount  int    `json:"amount" jsonschema:"minimum=1; in whole euros"`
}

// Refund returns a tool that pays, by posting to a bank. It has no options and sends no
// idempotency key, so only the runtime stands between a lost answer and a second payment.
func Refund(bankURL string) agents.Tool {
	return agents.NewTool("refund", "Pay a customer back. Returns the bank's receipt.", func(ctx context.Context, in refundArguments) (string, error) {
		order, _ := json.Marshal(in) // strings and numbers always encode
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, bankURL, bytes.NewReader(order))
		if err != nil {
			return "", err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return "", fmt.Errorf("the bank answered %s", response.Status)
		}
		receipt, err := io.ReadAll(response.Body)
		return string(receipt), err
	}, nil)
}
