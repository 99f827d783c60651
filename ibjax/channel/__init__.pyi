from .baselines import repetition as repetition, schalkwijk_kailath as schalkwijk_kailath
from .channels import (
    binary_symmetric as binary_symmetric,
    erasure as erasure,
    gaussian as gaussian,
    gaussian_noise as gaussian_noise,
    gaussian_with_feedback as gaussian_with_feedback,
)
from .code import Code as Code
from .feedback import FeedbackCode as FeedbackCode
from .learning import (
    load_feedback_code as load_feedback_code,
    train_feedback_code as train_feedback_code,
)
from .necst import (
    JointCode as JointCode,
    load_joint_code as load_joint_code,
    train_joint_code as train_joint_code,
)
from .simulate import ErrorRate as ErrorRate, error_rate as error_rate
from .viterbi import convolutional as convolutional
