/* Stands in for EGL's header: the extension types that cuda_egl_interop.h uses. */
typedef void *EGLImageKHR;
typedef void *EGLStreamKHR;
typedef void *EGLSyncKHR;
