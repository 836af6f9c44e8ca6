/* Stands in for EGL's header: the types that cuda_egl_interop.h uses. */
typedef int EGLint;
