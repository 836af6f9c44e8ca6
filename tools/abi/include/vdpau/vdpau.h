/* Stands in for VDPAU's header: the types that cuda_vdpau_interop.h uses. */
typedef unsigned int VdpDevice;
typedef unsigned int VdpOutputSurface;
typedef unsigned int VdpVideoSurface;
typedef int VdpGetProcAddress(VdpDevice, unsigned int, void **);
