package grains

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/natronhq/natron/internal/lang/value"
)

// systemGrains returns what Windows tells of its version.
func systemGrains() *value.Dict {
	v, arch := windows.RtlGetVersion(), strings.ToUpper(runtime.GOARCH)
	number := fmt.Sprintf("%d.%d.%d", v.MajorVersion, v.MinorVersion, v.BuildNumber)
	grains := value.NewDict("kernelrelease", number, "kernelversion", number, "osversion", number, "cpuarch", arch, "osarch", arch,
		"shell", os.Getenv("COMSPEC"), "ps", "tasklist.exe", "init", "Windows", "cpu_model", os.Getenv("PROCESSOR_IDENTIFIER"))
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Microsoft\Windows NT\CurrentVersion`, registry.QUERY_VALUE); err == nil {
		defer key.Close()
		if name, _, err := key.GetStringValue("ProductName"); err == nil {
			grains.Set("osfullname", "Microsoft "+name)
		}
	}
	return grains
}
