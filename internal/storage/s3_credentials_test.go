//go:build unix

package storage_test

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/s3test"
	"github.com/arrowfit/arrowfit/internal/storage"
)

const (
	expiration      = "2999-01-01T00:00:00Z"
	validKeys       = "aws_access_key_id = " + s3test.AccessKey + "\naws_secret_access_key = " + s3test.SecretKey + "\n"
	otherKeys       = "aws_access_key_id = other\naws_secret_access_key = other-secret\n"
	credentialsJSON = `{"Version": 1, "AccessKeyId": "` + s3test.AccessKey + `", "SecretAccessKey": "` + s3test.SecretKey +
		`", "Expiration": "` + expiration + `"}`
	readerRole = "arn:aws:iam::123456789012:role/reader"
)

// serveCredentials is a mock of STS, of SSO and of a container's credential endpoint.
func serveCredentials(writer http.ResponseWriter, request *http.Request) {
	switch {
	case request.FormValue("RoleArn") == readerRole:
		fmt.Fprintf(writer, "<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
			"<SessionToken>token</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>",
			request.FormValue("Action"), s3test.AccessKey, s3test.SecretKey, expiration)
	case request.Header.Get("X-Amz-Sso_bearer_token") == "sso-token":
		fmt.Fprintf(writer, `{"roleCredentials": {"accessKeyId": %q, "secretAccessKey": %q, "sessionToken": "token", "expiration": 9000000000000}}`,
			s3test.AccessKey, s3test.SecretKey)
	case request.URL.Path == "/container":
		fmt.Fprint(writer, credentialsJSON)
	default:
		writer.WriteHeader(http.StatusForbidden)
	}
}

func TestS3_CredentialSources(t *testing.T) {
	server := startS3(t)
	server.Put(t, "data", []byte("content"))
	mock := httptest.NewServer(http.HandlerFunc(serveCredentials))
	defer mock.Close()
	home := os.Getenv("HOME")
	writeFile(t, home+"/token", "web-identity-token")
	writeFile(t, home+"/process output", credentialsJSON)
	writeFile(t, fmt.Sprintf("%s/.aws/sso/cache/%x.json", home, sha1.Sum([]byte("company"))),
		`{"accessToken": "sso-token", "expiresAt": "`+expiration+`"}`)
	writeFile(t, os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), "[dev]\n"+validKeys+"[dev.admin]\n"+otherKeys)
	writeFile(t, os.Getenv("AWS_CONFIG_FILE"), strings.Join([]string{
		"[profile role]", "source_profile = dev.admin", "role_arn = " + readerRole,
		"[profile denied]", "source_profile = dev", "role_arn = arn:aws:iam::123456789012:role/denied",
		"[profile process]", `credential_process = cat "` + home + `/process output"`,
		"[profile truncated]", `credential_process = head -c 120 "` + home + `/process output"`,
		"[profile sso]", "sso_session = company", "sso_account_id = 123456789012", "sso_role_name = reader",
		"[sso-session company]", "sso_region = us-east-1", "sso_start_url = " + mock.URL,
	}, "\n"))
	setVariables(t, "AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY= AWS_ENDPOINT_URL_STS="+mock.URL+" AWS_ENDPOINT_URL_SSO="+mock.URL)
	webIdentity := "AWS_WEB_IDENTITY_TOKEN_FILE=" + home + "/token AWS_ROLE_ARN=" + readerRole
	for _, test := range []struct{ name, variables, expectedError string }{
		{"profile beside a dotted name", "AWS_PROFILE=dev", ""},
		{"dotted profile", "AWS_PROFILE=dev.admin", "denied access (403"},
		{"assumed role", "AWS_PROFILE=role", ""},
		{"denied role does not fall back", "AWS_PROFILE=denied", "cannot get AWS credentials"},
		{"quoted process", "AWS_PROFILE=process", ""},
		{"invalid process output", "AWS_PROFILE=truncated", "credential_process"},
		{"SSO", "AWS_PROFILE=sso", ""},
		{"web identity", webIdentity, ""},
		{"profile before web identity", webIdentity + " AWS_PROFILE=dev.admin", "denied access (403"},
		{"keys before profile", "AWS_PROFILE=dev.admin AWS_ACCESS_KEY_ID=" + s3test.AccessKey + " AWS_SECRET_ACCESS_KEY=" + s3test.SecretKey, ""},
		{"container", "AWS_CONTAINER_CREDENTIALS_FULL_URI=" + mock.URL + "/container", ""},
		{"denied container does not fall back", "AWS_CONTAINER_CREDENTIALS_FULL_URI=" + mock.URL, "cannot get AWS credentials"},
	} {
		t.Run(test.name, func(t *testing.T) {
			setVariables(t, test.variables)
			if test.expectedError == "" {
				assertContent(t, server.URL("data"), []byte("content"))
				return
			}
			_, err := storage.ReadFile(t.Context(), server.URL("data"))
			assertError(t, err, test.expectedError)
			if strings.Contains(fmt.Sprint(err), s3test.SecretKey) {
				t.Errorf("the error holds the secret key: %v", err)
			}
		})
	}
}

func TestS3_PublicBucketNeedsNoCredentials(t *testing.T) {
	server := startS3(t)
	server.CreateBucket(t, s3test.PublicBucket, s3test.Region)
	path := "s3://" + s3test.PublicBucket + "/data"
	saveFile(t, path, []byte("content"))
	setVariables(t, "AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY=")
	assertContent(t, path, []byte("content"))
}
