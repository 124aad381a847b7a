package model

import (
	"encoding/json"
	"unicode/utf8"
)

// Labels are strings that keep their exact bytes in JSON: one that is not UTF-8
// is written as {"base64": ...}.
type Labels []string

type rawLabel struct {
	Bytes []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (l Labels) MarshalJSON() ([]byte, error) {
	items := make([]any, len(l))
	for i, label := range l {
		items[i] = label
		if !utf8.ValidString(label) {
			items[i] = rawLabel{[]byte(label)}
		}
	}
	return json.Marshal(items)
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *Labels) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	*l = make(Labels, len(items))
	for i, item := range items {
		if json.Unmarshal(item, &(*l)[i]) == nil {
			continue
		}
		var raw rawLabel
		if err := json.Unmarshal(item, &raw); err != nil {
			return err
		}
		(*l)[i] = string(raw.Bytes)
	}
	return nil
}
