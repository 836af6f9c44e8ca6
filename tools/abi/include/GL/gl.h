/* Stands in for OpenGL's header: the types that cuda_gl_interop.h uses. */
typedef unsigned int GLenum;
typedef unsigned int GLuint;
