// A waPC guest as the standard Go compiler builds one: it works only after _initialize.
package main

import "unsafe"

//go:wasmimport wapc __guest_request
func guestRequest(operation, payload unsafe.Pointer)

//go:wasmimport wapc __guest_response
func guestResponse(text string)

var answers = map[string]string{
	"protocol_version":  `"v1"`,
	"validate_settings": `{"valid":true}`,
	"validate":          `{"accepted":false,"message":"the reactor says no"}`,
}

//go:wasmexport __guest_call
func guestCall(operationLength, payloadLength uint32) uint32 {
	operation, payload := make([]byte, operationLength), make([]byte, payloadLength+1)
	guestRequest(unsafe.Pointer(&operation[0]), unsafe.Pointer(&payload[0]))
	guestResponse(answers[string(operation)])
	return 1
}

func main() {}
