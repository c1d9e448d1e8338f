// SPDX-License-Identifier: GPL-2.0-or-later
/* The native method of Judge.java, which calls back into Java. */
#include <jni.h>

JNIEXPORT jlong JNICALL Java_Judge_throughC(JNIEnv *env, jclass judge, jlong way);

JNIEXPORT jlong JNICALL Java_Judge_throughC(JNIEnv *env, jclass judge, jlong way)
{
	jmethodID next = (*env)->GetStaticMethodID(env, judge, "next", "(J)J");

	return (*env)->CallStaticLongMethod(env, judge, next, way) + 1;
}
