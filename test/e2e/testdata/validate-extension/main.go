// Command validate-extension prints the errors that gardener-operator finds in each Extension file, a line for each file.
package main

import (
	"fmt"
	"log"
	"os"

	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/test/e2e/testdata/validate-extension/validation"
)

func main() {
	for _, file := range os.Args[1:] {
		text, err := os.ReadFile(file)
		if err != nil {
			log.Fatal(err)
		}
		var extension operatorv1alpha1.Extension
		if err := yaml.UnmarshalStrict(text, &extension); err != nil {
			log.Fatal(err)
		}
		fmt.Println(validation.ValidateExtension(&extension))
	}
}
